//! Compares one of our types with Codex's.
//!
//! There are two rules. Whatever one side may send, the other must take. And Codex must have each
//! field and variant that we name, since serde passes over a name that it does not know.

use std::collections::BTreeSet;

use super::shape::{Node, Object, Shape};
use super::{Describe, Mismatch, MismatchKind, our_schema};

/// Which way a value travels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// From us to Codex.
    Sent,
    /// From Codex to us.
    Read,
}

/// The mismatches found so far.
#[derive(Default)]
pub(super) struct Comparison(BTreeSet<Mismatch>);

impl Comparison {
    pub(super) fn check(
        &mut self,
        place: &str,
        direction: Direction,
        ours: Describe,
        theirs: Node<'_>,
    ) {
        let ours = our_schema(ours, direction);
        let ours = Node::new(&ours, &ours);
        match direction {
            Direction::Sent => self.sent(place, ours, theirs),
            Direction::Read => self.read(place, ours, theirs),
        }
    }

    pub(super) fn note(&mut self, kind: MismatchKind, place: &str) {
        let place = place.to_owned();
        self.0.insert(Mismatch { kind, place });
    }

    pub(super) fn finish(self) -> Vec<Mismatch> {
        self.0.into_iter().collect()
    }

    fn sent(&mut self, place: &str, ours: Node<'_>, theirs: Node<'_>) {
        let theirs = theirs.shapes();
        for our in ours.shapes() {
            let place = &within(place, our.variant());
            // A plain string, such as a sandbox's name, is the user's. Codex judges it when it comes.
            let is_users_word = |their: &Shape<'_>| {
                matches!((&our, their), (Shape::Scalar("string"), Shape::Word(_)))
            };
            match (
                &our,
                theirs
                    .iter()
                    .find(|their| takes(their, &our) || is_users_word(their)),
            ) {
                (_, None) if our.variant().is_some() => self.note(MismatchKind::Missing, place),
                (_, None) => self.note(MismatchKind::Retyped, place),
                (Shape::List(our), Some(Shape::List(their))) => self.sent(place, *our, *their),
                (Shape::Object(our), Some(Shape::Object(their))) => {
                    self.sent_fields(place, our, their);
                }
                _ => {}
            }
        }
    }

    fn sent_fields(&mut self, place: &str, ours: &Object<'_>, theirs: &Object<'_>) {
        for name in theirs.required.difference(&ours.required) {
            self.note(MismatchKind::NotAlwaysSent, &within(place, Some(name)));
        }
        for (name, our) in &ours.fields {
            let place = &within(place, Some(name));
            match theirs.fields.get(name) {
                Some(their) => self.sent(place, *our, *their),
                None => self.note(MismatchKind::Missing, place),
            }
        }
    }

    fn read(&mut self, place: &str, ours: Node<'_>, theirs: Node<'_>) {
        let (ours, theirs) = (ours.shapes(), theirs.shapes());
        let is_taken = |their| {
            ours.iter()
                .any(|our| takes(our, their) || is_other_for(our, their))
        };
        if theirs.is_empty() || !theirs.iter().all(is_taken) {
            return self.note(MismatchKind::Retyped, place);
        }
        for our in ours.iter().filter(|our| !is_other_for(our, our)) {
            let place = &within(place, our.variant());
            let matching: Vec<_> = theirs.iter().filter(|their| takes(our, their)).collect();
            match our {
                _ if matching.is_empty() && our.variant().is_some() => {
                    self.note(MismatchKind::NeverSent, place);
                }
                Shape::Object(our) => self.read_fields(place, our, &matching),
                Shape::List(our) => {
                    for their in matching {
                        if let Shape::List(their) = their {
                            self.read(place, *our, *their);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// One struct of ours may stand for several of Codex's variants, and a field be in only some.
    fn read_fields(&mut self, place: &str, ours: &Object<'_>, theirs: &[&Shape<'_>]) {
        for (name, our) in &ours.fields {
            let place = &within(place, Some(name));
            let (mut is_ever_sent, mut is_always_sent) = (false, true);
            for their in theirs {
                let Shape::Object(their) = their else {
                    continue;
                };
                is_always_sent &= their.required.contains(name);
                if let Some(their) = their.fields.get(name) {
                    is_ever_sent = true;
                    self.read(place, *our, *their);
                }
            }
            match (ours.required.contains(name), is_ever_sent) {
                (true, false) => self.note(MismatchKind::Missing, place),
                (true, true) if !is_always_sent => self.note(MismatchKind::NotAlwaysSent, place),
                (false, false) => self.note(MismatchKind::NeverSent, place),
                _ => {}
            }
        }
    }
}

/// Whether a `receiver` takes a value that was `sent`, leaving aside what is inside it.
fn takes(receiver: &Shape<'_>, sent: &Shape<'_>) -> bool {
    match (receiver, sent) {
        (Shape::Any, _)
        | (Shape::Scalar("string"), Shape::Word(_))
        | (Shape::Scalar("number"), Shape::Scalar("integer"))
        | (Shape::List(_), Shape::List(_)) => true,
        (Shape::Scalar(taken), Shape::Scalar(sent)) | (Shape::Word(taken), Shape::Word(sent)) => {
            taken == sent
        }
        (Shape::Object(_), Shape::Object(_)) => receiver
            .variant()
            .is_none_or(|name| sent.variant() == Some(name)),
        _ => false,
    }
}

/// Whether `ours` is a `#[serde(other)]` variant, and so takes any name in the form of `theirs`.
fn is_other_for(ours: &Shape<'_>, theirs: &Shape<'_>) -> bool {
    let is_same_form = match (ours, theirs) {
        (Shape::Word(_), Shape::Word(_) | Shape::Scalar("string")) => true,
        (Shape::Object(_), Shape::Object(_)) => theirs.variant().is_some(),
        _ => false,
    };
    is_same_form && matches!(ours.variant(), Some("other" | "Other"))
}

/// The way to `name` from `place`. A variant's name may also be that of its one field.
fn within(place: &str, name: Option<&str>) -> String {
    match name.map(|name| format!(".{name}")) {
        Some(step) if !place.ends_with(&step) => format!("{place}{step}"),
        _ => place.to_owned(),
    }
}
