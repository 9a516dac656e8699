//! Whole calls: jitter, slow tries, a clock that jumps, and liveness.

use std::time::Duration;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use secondwind::{Clock, GiveUp, SimulatedClock};

use crate::terms::{Fault, Terms, seconds, span, time};

proptest! {
    #![proptest_config(crate::config())]

    #[test]
    fn every_wait_is_within_its_range_and_its_limits(
        terms in Terms::any(),
        tries in vec((Fault::any(), weighted(0.2, seconds(0..=100))), 0..9),
        deadline in weighted(0.3, seconds(0..=100)),
        seed: u64,
    ) {
        let clock = SimulatedClock::new();
        let mut starts = Vec::new();
        let operation = || {
            starts.push((clock.now(), clock.elapsed()));
            let Some(&(fault, jump)) = tries.get(starts.len() - 1) else { return Ok(()) };
            if let Some(jump) = jump {
                clock.jump_to(time(jump));
            }
            Err(fault)
        };
        let retry = terms.policy().retry(operation).classify(|fault| fault.failure());
        let retry = retry.clock(clock.clone()).seed(seed);
        let outcome = match deadline {
            Some(deadline) => retry.deadline(time(deadline)).call(),
            None => retry.call(),
        };

        for (streak, (pair, (fault, _))) in (0..).zip(starts.windows(2).zip(&tries)) {
            let (start, slept) = pair[1];
            let wait = slept.saturating_sub(pair[0].1);
            let range = terms.wait(streak, fault.hint).unwrap();
            prop_assert!(streak < terms.budget, "retries never exceed the budget");
            prop_assert!(fault.transient, "no retry of a permanent failure");
            prop_assert!(wait >= span(fault.hint), "no retry before a hint");
            prop_assert!(wait <= span(*range.end()), "jitter never passes the cap");
            prop_assert!(deadline.is_none_or(|last| start <= time(last)), "no retry after a deadline");
            prop_assert!(terms.patience.is_none_or(|all| slept <= span(all)), "nor after patience");
            let may_be_shortened = deadline.or(terms.patience).is_some();
            prop_assert!(may_be_shortened || wait >= span(*range.start()));
        }
        if let Err(error) = outcome {
            prop_assert_eq!(error.retries as usize, starts.len() - 1);
            prop_assert_eq!(error.reason == GiveUp::Permanent, !error.last.transient);
        }
    }

    /// A last try needs the base delay, and the second that is kept in reserve.
    #[test]
    fn an_outage_that_ends_within_patience_is_survived(
        terms in Terms::any(),
        outage in seconds(0..=120),
        hinted: bool,
        seed: u64,
    ) {
        let (base, cap) = (terms.base.max(1000), terms.cap.max(1000));
        let patience = Some(outage + base + 1000);
        let terms = Terms { base, cap, patience, budget: u32::MAX, longest_hint: outage, ..terms };
        let clock = SimulatedClock::new();
        let operation = || match span(outage).saturating_sub(clock.elapsed()) {
            Duration::ZERO => Ok(()),
            left => Err(left),
        };
        let down = Fault { transient: true, hint: 0 }.failure();
        let retry = terms.policy().retry(operation);
        let retry = retry.classify(|left| down.clone().with_hint(hinted.then_some(*left)));
        prop_assert_eq!(retry.clock(clock.clone()).seed(seed).call(), Ok(()));
    }
}
