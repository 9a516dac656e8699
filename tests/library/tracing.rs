//! The events of a retried call.

use std::fs;
use std::sync::Arc;

use secondwind::SimulatedClock;

use crate::fixture::CONSTANT_BACKOFF;

#[test]
fn each_retry_and_the_give_up_are_events_without_the_errors_text() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .without_time()
        .with_ansi(false)
        .with_writer(Arc::new(log.reopen().unwrap()));
    // With one subscriber, tracing lets whichever thread reaches an event first decide for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let retry = CONSTANT_BACKOFF
        .with_max_retries(1)
        .retry(|| Err::<(), _>("a secret"));
    let call = || retry.clock(SimulatedClock::new()).call();
    tracing::subscriber::with_default(subscriber.finish(), call).unwrap_err();
    assert_eq!(
        fs::read_to_string(log).unwrap(),
        " INFO secondwind: retrying retry=1 delay=10s class=\"server\"\n \
          WARN secondwind: giving up retries=1 reason=all allowed retries are spent\n"
    );
}
