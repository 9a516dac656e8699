//! Stops a job when `cancel` asks for it, or when its time is up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use crate::app::disk::records::Lease;
use crate::app::job::NAP;
use crate::clock::later;

/// Keeps watch, on a thread of its own, until it is dropped.
pub(super) struct Alarm {
    timed_out: Arc<AtomicBool>,
}

impl Alarm {
    /// Sets `cancelled` on a request, or `timeout` after the job's creation.
    pub(super) fn set(
        lease: &Lease,
        cancelled: &Arc<AtomicBool>,
        timeout: Option<Duration>,
    ) -> Self {
        let (records, id, cancelled) = (lease.records.clone(), lease.id(), Arc::clone(cancelled));
        let deadline = timeout.map(|timeout| later(id.created(), timeout));
        let timed_out = Arc::<AtomicBool>::default();
        let watched = Arc::downgrade(&timed_out);
        std::thread::spawn(move || {
            while let Some(timed_out) = watched.upgrade()
                && !cancelled.load(Ordering::SeqCst)
            {
                let is_late = deadline.is_some_and(|deadline| SystemTime::now() >= deadline);
                timed_out.store(is_late, Ordering::SeqCst);
                cancelled.fetch_or(is_late || records.is_cancel_requested(id), Ordering::SeqCst);
                std::thread::sleep(NAP);
            }
        });
        Self { timed_out }
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.timed_out.load(Ordering::SeqCst)
    }
}
