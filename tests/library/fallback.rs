//! The replay guard, the conditions for a switch, and the selection of the fallback model.

use secondwind::fallback::{Candidate, Choice, Grounds, Model, Selection, Setback, Stage, begin};
use secondwind::{Failure, FailureClass, classify};

use crate::fixture::{PERMANENT, TRANSIENT, at};

const CAPACITY: Failure = Failure::new(FailureClass::Capacity);

fn create_named_choice(model: &str) -> Choice {
    Choice::Named(model.to_owned())
}

fn create_selection(model: &str, effort: Option<&str>) -> Selection {
    Selection {
        model: model.to_owned(),
        effort: effort.map(str::to_owned),
    }
}

fn create_listed_model(model: &str) -> Candidate {
    Candidate {
        model: model.to_owned(),
        efforts: vec!["low".to_owned(), "high".to_owned()],
        default_effort: Some("low".to_owned()),
        ..Candidate::default()
    }
}

fn create_default_model(model: &str) -> Candidate {
    Candidate {
        is_default: true,
        ..create_listed_model(model)
    }
}

fn create_hidden_model(model: &str) -> Candidate {
    Candidate {
        hidden: true,
        ..create_default_model(model)
    }
}

fn resolve_fallback(choice: &Choice, catalogue: &[Candidate]) -> Option<String> {
    Some(
        choice
            .resolve(&create_selection("own", None), catalogue)?
            .model,
    )
}

fn select_next_model(model: Model, setback: Setback<'_>, choice: &Choice) -> Model {
    model.next(setback, choice, || {
        Some((
            create_selection("own", None),
            vec![create_listed_model("spare")],
        ))
    })
}

fn find_grounds(setback: Setback<'_>, choice: &Choice) -> Option<Grounds> {
    match select_next_model(begin().1, setback, choice) {
        Model::Backup(backup) => Some(backup.grounds()),
        Model::Primary(_) | Model::Spent(_) => None,
    }
}

#[test]
fn a_turn_can_be_replayed_until_its_first_work_item_starts() {
    let (mut work, _) = begin();
    assert!(work.replay().is_some());
    for _ in 0..2 {
        work.touch();
        assert!(work.replay().is_none());
    }
}

#[test]
fn an_untouched_turn_switches_for_capacity_alone() {
    let (mut work, _) = begin();
    let mut switches = |failure: &Failure, choice| {
        find_grounds(
            Setback::new(failure, 0).untouched(work.replay().unwrap()),
            &choice,
        ) == Some(Grounds::Rejected)
    };
    for class in FailureClass::ALL {
        let expected = class == FailureClass::Capacity;
        assert_eq!(
            switches(&Failure::new(class), Choice::Unset),
            expected,
            "{class}"
        );
    }
    assert!(!switches(&CAPACITY, Choice::Disabled));
    let vetoed = CAPACITY.with_header("x-should-retry", "false", at(0));
    assert!(!switches(&vetoed, Choice::Auto));
}

#[test]
fn any_other_turn_switches_after_two_failed_retries_if_the_user_chose_to() {
    let switches =
        |retries, choice| find_grounds(Setback::new(&TRANSIENT, retries), &choice).is_some();
    assert!(switches(2, Choice::Auto) && switches(3, create_named_choice("spare")));
    assert!(!switches(1, Choice::Auto));
    assert!(!switches(9, Choice::Unset) && !switches(9, Choice::Disabled));
}

#[test]
fn no_fallback_model_helps_with_a_network_failure_or_a_permanent_failure() {
    for failure in [Failure::new(FailureClass::Network), PERMANENT] {
        assert!(find_grounds(Setback::new(&failure, 9), &Choice::Auto).is_none());
    }
}

#[test]
fn capacity_in_work_that_has_begun_is_no_reason_to_switch_at_once() {
    assert_eq!(
        find_grounds(Setback::new(&CAPACITY, 0), &Choice::Auto),
        None
    );
}

#[test]
fn a_limit_on_one_model_moves_to_a_chosen_fallback_model_at_once() {
    let limit = |text| classify::error(text, at(0));
    let one = limit(
        "You've hit your usage limit for Spark. Switch to another model now, or try again at 1:39 PM.",
    );
    let all = limit("You've hit your usage limit. Try again at 1:39 PM.");
    assert_eq!(
        [
            (&one, Choice::Auto),
            (&one, Choice::Unset),
            (&all, Choice::Auto)
        ]
        .map(|(failure, choice)| find_grounds(Setback::new(failure, 0), &choice)),
        [Some(Grounds::ModelLimit), None, None]
    );
    assert_eq!(
        [Grounds::ModelLimit, Grounds::Rejected, Grounds::Persistent].map(Grounds::is_immediate),
        [true, true, false]
    );
}

#[test]
fn the_host_is_not_asked_for_its_models_if_the_fallback_model_is_disabled() {
    let ((mut work, model), failure) = (begin(), CAPACITY);
    let setback = Setback::new(&failure, 0).untouched(work.replay().unwrap());
    let next = model.next(setback, &Choice::Disabled, || panic!("it was asked"));
    assert_eq!(next.stage(), Stage::Primary);
}

#[test]
fn the_fallback_model_lasts_one_turn_and_is_then_spent() {
    let (_, mut model) = begin();
    for stage in [Stage::Backup, Stage::Spent, Stage::Spent] {
        model = select_next_model(model, Setback::new(&CAPACITY, 2), &Choice::Auto);
        assert_eq!(model.stage(), stage);
        assert_eq!(model.backup().is_some(), stage == Stage::Backup);
    }
}

#[test]
fn a_named_model_moves_only_to_a_chosen_fallback_model() {
    let choices =
        [Choice::Unset, Choice::Auto, create_named_choice("spare")].map(Choice::for_named_model);
    assert_eq!(
        choices,
        [Choice::Disabled, Choice::Auto, create_named_choice("spare")]
    );
}

#[test]
fn a_choice_is_read_in_any_letter_case_and_a_name_keeps_its_own() {
    let choices = [" \t", "None", " AUTO\r\n", " Spare-1 "].map(Choice::parse);
    assert_eq!(
        choices,
        [
            Choice::Unset,
            Choice::Disabled,
            Choice::Auto,
            create_named_choice("Spare-1")
        ]
    );
}

#[test]
fn discovery_prefers_the_advertised_default_and_then_the_first_listed() {
    for choice in [Choice::Unset, Choice::Auto] {
        assert_eq!(
            resolve_fallback(
                &choice,
                &[
                    create_listed_model("a"),
                    create_default_model("b"),
                    create_listed_model("c")
                ]
            )
            .unwrap(),
            "b"
        );
        assert_eq!(
            resolve_fallback(
                &choice,
                &[
                    create_default_model("own"),
                    create_listed_model("a"),
                    create_listed_model("b")
                ]
            )
            .unwrap(),
            "a"
        );
    }
}

#[test]
fn discovery_never_picks_a_hidden_model_or_the_one_that_failed() {
    assert_eq!(
        resolve_fallback(
            &Choice::Auto,
            &[create_hidden_model("a"), create_listed_model("own")]
        ),
        None
    );
    assert_eq!(resolve_fallback(&Choice::Auto, &[]), None);
}

#[test]
fn a_named_fallback_model_is_used_even_when_hidden_or_unlisted() {
    for catalogue in [
        [create_hidden_model("spare")],
        [create_default_model("other")],
    ] {
        assert_eq!(
            resolve_fallback(&create_named_choice("spare"), &catalogue).unwrap(),
            "spare"
        );
    }
}

#[test]
fn there_is_no_fallback_model_when_it_is_disabled_or_names_the_model_that_failed() {
    for choice in [Choice::Disabled, create_named_choice("own")] {
        assert_eq!(
            resolve_fallback(&choice, &[create_default_model("a")]),
            None
        );
    }
}

fn create_candidate(model: &str, efforts: &[&str]) -> Candidate {
    Candidate {
        efforts: efforts.iter().map(ToString::to_string).collect(),
        default_effort: efforts.first().map(ToString::to_string),
        ..create_listed_model(model)
    }
}

#[test]
fn a_named_fallback_model_runs_at_the_same_effort_or_is_not_used() {
    for (model, effort, is_used) in [
        ("spare", Some("high"), true),
        ("spare", Some("extreme"), false),
        ("spare", Some("persistent"), false),
        ("spare", None, true),
        ("unlisted", Some("extreme"), true),
        ("unlisted", Some("persistent"), true),
    ] {
        let resolved = create_named_choice(model).resolve(
            &create_selection("own", effort),
            &[create_listed_model("spare")],
        );
        assert_eq!(resolved, is_used.then(|| create_selection(model, effort)));
    }
}

#[test]
fn discovery_skips_models_that_lack_the_effort() {
    let primary = create_selection("own", Some("persistent"));
    let catalogue = [
        create_default_model("a"),
        create_candidate("b", &["low", "persistent"]),
    ];
    assert_eq!(
        Choice::Auto.resolve(&primary, &catalogue),
        Some(create_selection("b", Some("persistent")))
    );
    assert_eq!(Choice::Auto.resolve(&primary, &catalogue[..1]), None);
}

#[test]
fn an_unset_effort_is_the_default_of_the_primary_model() {
    for (default_effort, expected) in [
        ("low", Some(create_selection("spare", None))),
        ("high", Some(create_selection("spare", Some("high")))),
        ("persistent", None),
    ] {
        let catalogue = [
            create_candidate("own", &[default_effort]),
            create_listed_model("spare"),
        ];
        let resolved = Choice::Auto.resolve(&create_selection("own", None), &catalogue);
        assert_eq!(resolved, expected);
    }
}

#[test]
fn persistent_mode_is_neither_assumed_nor_switched_on() {
    let catalogue = [create_candidate("a", &["persistent"])];
    let resolved =
        create_named_choice("unlisted").resolve(&create_selection("a", None), &catalogue);
    assert_eq!(resolved, None);
    assert_eq!(resolve_fallback(&Choice::Auto, &catalogue), None);
}
