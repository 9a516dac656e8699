//! Verdicts revised by what happened.

use std::time::Duration;

use secondwind::classify::FailureClass::{Auth, InvalidRequest, Server, Unknown, UsageLimit};
use secondwind::classify::Revision::{
    EmptyStream, OneModelLimit, RememberedCause, RepeatedAnswer, SecondChance,
};
use secondwind::classify::{
    self, Circumstances, Failure, FailureClass, History, ResponseOutput, Revision,
};

use crate::{cases, now};

const NEW: Circumstances = Circumstances {
    has_worked: false,
    others_succeeded: false,
};
const WORKED: Circumstances = Circumstances {
    has_worked: true,
    ..NEW
};
const ALONE: Circumstances = Circumstances {
    others_succeeded: true,
    ..NEW
};

const BAD_KEY: &str = "unexpected status 401 Unauthorized: Incorrect API key provided";
const EMPTY_404: &str = "unexpected status 404 Not Found: Unknown error, url: https://a.example/v1";
const STALE_ID: &str = "Previous response with id 'resp_0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f607182' not found.";

fn error(text: &str) -> Failure {
    classify::error(text, now())
}

/// The verdict on the last of `texts`.
fn after(texts: &[&str], circumstances: Circumstances) -> (FailureClass, Option<Revision>) {
    let mut history = History::default();
    let verdicts = texts
        .iter()
        .map(|text| history.revise(error(text), circumstances));
    let (failure, why) = verdicts.collect::<Vec<_>>().pop().expect("there is a text");
    (failure.class, why)
}

#[test]
fn successes_in_other_threads_never_end_an_outage() {
    for text in [
        "HTTP 500",
        "stream closed",
        "ECONNRESET",
        "overloaded",
        "HTTP 429",
    ] {
        let class = error(text).class;
        assert!(class.is_transient(), "{text}");
        assert_eq!(after(&[text; 300], ALONE), (class, None));
    }
}

const STREAM_CLOSED: &str =
    "stream disconnected before completion: stream closed before response.completed";

/// Fails requests with `outputs`, in rounds of `round_size` host attempts, until a revision stops
/// the retries after a round. Returns the request count and that revision.
fn run_until_stopped(
    outputs: &[ResponseOutput],
    round_size: usize,
    circumstances: Circumstances,
) -> Option<(usize, Revision)> {
    let mut history = History::default();
    let mut outputs = outputs.iter().cycle();
    (1..=300).find_map(|round_count| {
        for (index, output) in outputs.by_ref().take(round_size).enumerate() {
            history.record_output(*output, index > 0);
        }
        let (failure, revision) = history.revise(error(STREAM_CLOSED), circumstances);
        assert_eq!(failure.class == Unknown, revision.is_some());
        Some((round_count * round_size, revision?))
    })
}

#[test]
fn no_retry_is_made_that_would_buy_a_fifth_answer() {
    use ResponseOutput::{CompleteAnswer, Other};
    for (outputs, round_size, request_count) in [
        (&[CompleteAnswer][..], 1, 4),
        (&[CompleteAnswer], 2, 4),
        (&[CompleteAnswer], 3, 3),
        (&[CompleteAnswer], 6, 6),
        (&[CompleteAnswer, Other], 1, 7),
        (&[CompleteAnswer, Other], 2, 8),
    ] {
        assert_eq!(
            run_until_stopped(outputs, round_size, ALONE),
            Some((request_count, RepeatedAnswer)),
            "{outputs:?} in rounds of {round_size}"
        );
    }
}

#[test]
fn the_answer_limit_leaves_permanent_errors_unchanged_and_allows_no_second_chance() {
    let mut history = History::default();
    for _ in 0..4 {
        history.record_output(ResponseOutput::CompleteAnswer, false);
    }
    assert_eq!(
        history.revise(error(BAD_KEY), WORKED),
        (error(BAD_KEY), None)
    );
}

#[test]
fn empty_streams_stop_at_the_ninth_unless_there_is_evidence_of_an_outage() {
    let empty = [ResponseOutput::from_error(STREAM_CLOSED); 8];
    assert_eq!(run_until_stopped(&empty, 1, NEW), Some((9, EmptyStream)));
    assert_eq!(run_until_stopped(&empty, 6, NEW), Some((12, EmptyStream)));
    assert_eq!(run_until_stopped(&empty, 1, ALONE), None);
    for cause in [
        "Transport error: network error: error decoding response body",
        "idle timeout waiting for SSE",
        "websocket closed by server before response.completed",
    ] {
        let message = format!("stream disconnected before completion: {cause}");
        let outputs = [&empty[..], &[ResponseOutput::from_error(&message)]].concat();
        assert_eq!(run_until_stopped(&outputs, 1, NEW), None, "{cause}");
    }
}

#[cfg(feature = "serde")]
#[test]
fn stored_state_of_the_fails_alone_rule_still_deserializes() {
    let stored = r#"{"last":"server","loneRepeats":4,"refusal":null,"hadSecondChance":false}"#;
    assert_eq!(
        serde_json::from_str::<History>(stored).unwrap(),
        History::default()
    );
    let revision: Revision = serde_json::from_str(r#""fails-alone""#).unwrap();
    assert_eq!(revision, Revision::FailsAlone);
}

#[test]
fn a_refusal_is_remembered_until_a_request_reaches_the_model() {
    let remembered = (Auth, Some(RememberedCause));
    assert_eq!(after(&[BAD_KEY, "HTTP 429"], NEW), remembered);
    assert_eq!(after(&[BAD_KEY, "HTTP 503"], WORKED), remembered);
    assert_eq!(after(&[BAD_KEY, "overloaded", "HTTP 429"], NEW).1, None);
    for passing in [EMPTY_404, STALE_ID, "usage limit reached", "odd"] {
        assert_eq!(after(&[passing, "HTTP 503"], WORKED), (Server, None));
    }
}

#[test]
fn a_thread_that_has_worked_gets_one_delayed_retry() {
    for (text, class) in [
        (BAD_KEY, Auth),
        (EMPTY_404, InvalidRequest),
        (STALE_ID, InvalidRequest),
    ] {
        let (failure, why) = History::default().revise(error(text), WORKED);
        assert_eq!((failure.is_transient(), why), (true, Some(SecondChance)));
        assert_eq!(failure.retry_after, Some(Duration::from_secs(5)));
        assert_eq!(after(&[text], NEW), (class, None));
        assert_eq!(after(&[EMPTY_404, "HTTP 503", text], WORKED), (class, None));
    }
}

#[test]
fn a_response_gets_the_same_second_chance_as_its_text() {
    for (status, body, expected) in [
        (404, "\n", Some(SecondChance)),
        (401, "Incorrect API key provided", Some(SecondChance)),
        (400, STALE_ID, Some(SecondChance)),
        (404, "No such route", None),
        (401, "insufficient balance", None),
        (403, "", None),
    ] {
        let failure = classify::response(status, [("a", "b")], body, now()).unwrap();
        assert_eq!(
            History::default().revise(failure, WORKED).1,
            expected,
            "{body}"
        );
    }
}

#[test]
fn nothing_else_permanent_or_unknown_is_retried() {
    let forbidden = format!("{BAD_KEY}, x-should-retry: false");
    assert_eq!(after(&[&forbidden], WORKED), (Auth, None));
    for case in cases::all() {
        let text = case.text.to_lowercase();
        if after(&[&text], WORKED).1 == Some(SecondChance) {
            let kinds = ["401", "404", "previous response", "previous_response"];
            assert!(kinds.iter().any(|kind| text.contains(kind)), "{text}");
        }
    }
}

#[test]
fn a_limit_on_one_model_is_told_from_a_limit_on_the_plan() {
    for text in [
        "You’ve hit your usage limit for Model-X. Switch to another model now, or try again later.",
        "You've hit your Opus limit · resets 3pm",
        "You have exhausted your capacity on this model.",
    ] {
        assert_eq!(
            after(&[text], NEW),
            (UsageLimit, Some(OneModelLimit)),
            "{text}"
        );
    }
    let plan = "You've hit your usage limit. Try again later.";
    assert_eq!(after(&[plan], NEW), (UsageLimit, None));
}

#[cfg(feature = "patterns")]
#[test]
fn a_users_permanent_pattern_forbids_a_second_chance() {
    let pattern = classify::Pattern::lazy(Auth, "incorrect api key");
    let classifier = classify::Classifier::default().with_pattern(pattern);
    let failure = classifier.response(401, [("a", "b")], BAD_KEY, now());
    assert_eq!(History::default().revise(failure.unwrap(), WORKED).1, None);
}

#[test]
fn a_vague_complaint_is_not_remembered_as_a_refusal() {
    let after = |earlier| {
        let mut history = History::default();
        history.note(&classify::error(earlier, now()));
        let failure = classify::error("HTTP 503", now());
        history.revise(failure, Circumstances::default()).1
    };
    assert_eq!(after("HTTP 500: pool mismatch"), None);
    assert_eq!(after("HTTP 500: unknown parameter"), Some(RememberedCause));
}

#[test]
fn each_revision_has_the_name_that_the_manual_lists_and_a_sentence() {
    let manual = include_str!("../../docs/classifier.md");
    for revision in [
        RepeatedAnswer,
        EmptyStream,
        RememberedCause,
        SecondChance,
        OneModelLimit,
    ] {
        assert!(manual.contains(&format!("| `{}` |", revision.name())));
        assert!(revision.to_string().contains(' '));
    }
}

#[test]
fn a_message_without_a_phase_is_an_answer_unless_it_announces_an_action() {
    use ResponseOutput::{CompleteAnswer, Other};
    let long_message = format!("{} I will stop here.", "Done. ".repeat(100));
    for (text, phase, expected) in [
        ("I will run step 3 now.", None, Other),
        ("That failed. Now I’ll read main.rs.", None, Other),
        ("Checking the tests:", None, Other),
        ("Done.", Some("commentary"), Other),
        (
            "I will run step 3 now.",
            Some("final_answer"),
            CompleteAnswer,
        ),
        ("Fixed. Let me know what is next.", None, CompleteAnswer),
        ("Let me explain. The answer is 4.", None, CompleteAnswer),
        (&long_message, None, CompleteAnswer),
    ] {
        assert_eq!(
            ResponseOutput::from_message(text, phase),
            expected,
            "{text}"
        );
    }
}
