//! The fallback machine against counts of what has happened.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use secondwind::fallback::{Candidate, Choice, Selection, Setback, Stage, begin};
use secondwind::{Failure, FailureClass};

const NAMES: [&str; 4] = ["own", "a", "b", "c"];
const CLASSES: [FailureClass; 4] = [
    FailureClass::Capacity,
    FailureClass::Server,
    FailureClass::Network,
    FailureClass::Auth,
];

fn choice() -> impl Strategy<Value = Choice> {
    select(&["", "none", "auto", "own", "a"]).prop_map(Choice::parse)
}

fn catalogue() -> impl Strategy<Value = Vec<Candidate>> {
    let candidate =
        (select(&NAMES), any::<(bool, bool)>()).prop_map(|(model, (is_default, hidden))| {
            Candidate {
                model: model.to_owned(),
                is_default,
                hidden,
                ..Candidate::default()
            }
        });
    vec(candidate, 0..5)
}

fn selection(model: &str) -> Selection {
    Selection {
        model: model.to_owned(),
        effort: None,
    }
}

proptest! {
    #![proptest_config(crate::config())]

    /// Each turn starts some work items, and then fails.
    #[test]
    fn a_touched_turn_is_never_replayed_and_there_is_at_most_one_fallback(
        choice in choice(),
        turns in vec((prop_oneof![3 => Just(0), 1 => 1..3_u32], select(&CLASSES)), 0..8),
    ) {
        let (mut work, mut model) = begin();
        let (mut started, mut fallbacks) = (0, 0);
        for (retries, (items, class)) in (0..).zip(turns) {
            (0..items).for_each(|_| work.touch());
            started += items;
            prop_assert_eq!(work.replay().is_some(), started == 0);

            let failure = Failure::new(class);
            let setback = Setback::new(&failure, retries);
            let setback = work.replay().map_or(setback, |replay| setback.untouched(replay));
            let spare = Candidate { model: "b".to_owned(), ..Candidate::default() };
            model = model.next(setback, &choice, || Some((selection("mine"), vec![spare])));
            let stage = model.stage();

            let justified = match (class, &choice) {
                (FailureClass::Network | FailureClass::Auth, _) | (_, Choice::Disabled) => false,
                (FailureClass::Capacity, _) if started == 0 => true,
                _ => choice != Choice::Unset && retries >= 2,
            };
            prop_assert_eq!(stage == Stage::Backup, justified && fallbacks == 0);
            fallbacks += u32::from(stage == Stage::Backup);
        }
    }

    #[test]
    fn the_backup_is_the_named_model_or_the_best_one_listed(choice in choice(), catalogue in catalogue()) {
        let visible = || catalogue.iter().filter(|entry| !entry.hidden);
        let listed = visible().filter(|entry| entry.is_default).chain(visible());
        let preferred = match &choice {
            Choice::Disabled => vec![],
            Choice::Named(name) => vec![name],
            Choice::Unset | Choice::Auto => listed.map(|entry| &entry.model).collect(),
        };
        let expected = preferred.into_iter().find(|name| *name != "own").map(|name| selection(name));
        prop_assert_eq!(choice.resolve(&selection("own"), &catalogue), expected);
    }
}
