//! Sleeping, parking and interrupting.

use std::time::{Duration, Instant, SystemTime};

use super::registry::Link;
use crate::{JavaResult, KnownField, Obj, Thread, ThreadStatus, throw};

static INTERRUPTED: KnownField<bool> = KnownField::new("java/lang/Thread", "interrupted");

/// `None` for a time too far off to represent, which is as good as never.
pub(super) fn deadline_after(time: Duration) -> Option<Instant> {
    Instant::now().checked_add(time)
}

impl Thread {
    pub(super) fn is_interrupted(&self) -> bool {
        self.carrier().get(&INTERRUPTED)
    }

    /// Clears the interrupt status, and tells whether it was set.
    pub(super) fn take_interrupt(&self) -> bool {
        let was_set = self.is_interrupted();
        if was_set {
            self.carrier().set(&INTERRUPTED, false);
        }
        was_set
    }

    /// Waits until `is_done`, which is asked again at each wake-up, or until the deadline.
    pub(super) fn wait_for_wakeup(&mut self, deadline: Option<Instant>, is_done: impl Fn(&Thread) -> bool) {
        let wakeup = &self.link.wakeup;
        while !is_done(self) && self.blocked(|| wakeup.wait(deadline)) {}
    }

    pub fn sleep(&mut self, nanos: i64) -> JavaResult<()> {
        let Ok(nanos) = u64::try_from(nanos) else {
            throw!(self, IllegalArgumentException, "nanosecond timeout value out of range")
        };
        if nanos == 0 {
            self.blocked(std::thread::yield_now);
        } else if !self.is_interrupted() {
            let deadline = deadline_after(Duration::from_nanos(nanos));
            self.in_status(ThreadStatus::Sleeping, |t| t.wait_for_wakeup(deadline, Thread::is_interrupted));
        }
        if self.take_interrupt() {
            throw!(self, InterruptedException, "sleep interrupted");
        }
        Ok(())
    }

    /// `Unsafe.park`: until `time` in milliseconds of the epoch, or for `time` nanoseconds, where zero means for ever.
    pub fn park(&mut self, is_absolute: bool, time: i64) {
        let permit = &self.link.permit;
        let (false, Ok(time)) = (permit.take() || self.is_interrupted(), u64::try_from(time)) else { return };
        let (status, deadline) = match (is_absolute, time) {
            (false, 0) => (ThreadStatus::Parked, None),
            (false, nanos) => (ThreadStatus::TimedParked, deadline_after(Duration::from_nanos(nanos))),
            (true, millis) => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                (ThreadStatus::TimedParked, deadline_after(Duration::from_millis(millis).saturating_sub(now)))
            }
        };
        self.in_status(status, |t| t.blocked(|| permit.spin() || permit.wait(deadline)));
    }

    pub fn unpark(&self, thread: Obj<'_>) {
        if let Some(link) = Link::of(thread) {
            link.permit.signal();
        }
    }

    /// Ends a thread's sleep, wait or park. Java has set its interrupt status.
    pub fn interrupt(&self, thread: Obj<'_>) {
        if let Some(link) = Link::of(thread) {
            link.permit.signal();
            link.wakeup.signal();
        }
    }
}
