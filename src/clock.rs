//! Real and simulated clocks.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

/// A source of wall-clock time and of sleeps.
pub trait Clock {
    /// The wall-clock time. It may jump either way.
    fn now(&self) -> SystemTime;

    /// Blocks for at least `duration`, whatever the wall clock does meanwhile.
    fn sleep(&self, duration: Duration);
}

/// A [`Clock`] that can also wait without blocking.
pub trait AsyncClock: Clock {
    /// The future that [`delay`](Self::delay) returns.
    type Delay: Future<Output = ()>;

    /// Completes after at least `duration`.
    fn delay(&self, duration: Duration) -> Self::Delay;
}

/// The operating system's clock. Its delays work on any executor.
#[derive(Debug, Clone, Copy, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

impl AsyncClock for SystemClock {
    type Delay = futures_timer::Delay;

    fn delay(&self, duration: Duration) -> Self::Delay {
        futures_timer::Delay::new(duration.min(MAX_DURATION))
    }
}

/// tokio's clock: the system clock, adjusted for tokio's paused and advanced time.
#[cfg(feature = "tokio")]
#[derive(Debug, Clone, Copy, Default)]
pub struct TokioClock;

#[cfg(feature = "tokio")]
impl Clock for TokioClock {
    fn now(&self) -> SystemTime {
        let tokio_now = tokio::time::Instant::now().into_std();
        let (real, wall) = (std::time::Instant::now(), SystemTime::now());
        let ahead = later(wall, tokio_now.saturating_duration_since(real));
        let behind = real.saturating_duration_since(tokio_now);
        ahead.checked_sub(behind).unwrap_or(ahead)
    }

    fn sleep(&self, duration: Duration) {
        SystemClock.sleep(duration);
    }
}

#[cfg(feature = "tokio")]
impl AsyncClock for TokioClock {
    type Delay = tokio::time::Sleep;

    fn delay(&self, duration: Duration) -> Self::Delay {
        tokio::time::sleep(duration)
    }
}

/// A clock for tests: sleeping moves it forward and returns at once. Clones share one time.
///
/// ```
/// use std::time::Duration;
/// use secondwind::{Policy, SimulatedClock};
///
/// let clock = SimulatedClock::new();
/// let policy = Policy::constant(Duration::from_secs(60)).with_max_retries(3);
/// let outcome = policy.retry(|| Err::<(), _>("down")).clock(clock.clone()).call();
///
/// assert_eq!(outcome.unwrap_err().retries, 3);
/// assert_eq!(clock.elapsed(), Duration::from_secs(180));
/// ```
#[derive(Debug, Clone)]
pub struct SimulatedClock(Arc<Mutex<ClockState>>);

#[derive(Debug)]
struct ClockState {
    wall: SystemTime,
    elapsed: Duration,
}

impl SimulatedClock {
    /// A clock that starts at the Unix epoch.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(ClockState {
            wall: SystemTime::UNIX_EPOCH,
            elapsed: Duration::ZERO,
        })))
    }

    /// The sum of all sleeps and delays.
    pub fn elapsed(&self) -> Duration {
        self.lock_state().elapsed
    }

    /// Sets the wall clock, as a time server or a suspended machine would.
    pub fn jump_to(&self, time: SystemTime) {
        self.lock_state().wall = time;
    }

    fn lock_state(&self) -> MutexGuard<'_, ClockState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for SimulatedClock {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for SimulatedClock {
    fn now(&self) -> SystemTime {
        self.lock_state().wall
    }

    fn sleep(&self, duration: Duration) {
        let mut state = self.lock_state();
        state.wall = later(state.wall, duration);
        state.elapsed = state.elapsed.saturating_add(duration);
    }
}

impl AsyncClock for SimulatedClock {
    type Delay = std::future::Ready<()>;

    fn delay(&self, duration: Duration) -> Self::Delay {
        self.sleep(duration);
        std::future::ready(())
    }
}

/// Sleeps for `duration` and returns it, as [`Waiting::finish`](crate::retry::Waiting::finish)
/// expects.
#[cfg(feature = "cli")]
pub(crate) fn nap(clock: &impl Clock, duration: Duration) -> Duration {
    clock.sleep(duration);
    duration
}

/// A century. Longer durations are clamped to it, because adding them to a time can overflow.
const MAX_DURATION: Duration = Duration::from_hours(876_600);

/// `time + duration`, without overflow.
pub(crate) fn later(time: SystemTime, duration: Duration) -> SystemTime {
    time.checked_add(duration.min(MAX_DURATION)).unwrap_or(time)
}

/// The duration from `start` to `end`, or zero if `end` is earlier.
pub(crate) fn between(start: SystemTime, end: SystemTime) -> Duration {
    end.duration_since(start).unwrap_or_default()
}
