//! What a thread is doing, as `Thread.getState` and management see it.

use std::time::{Duration, Instant};

use crate::{Handle, Thread, ThreadObject};

/// The values of `threadStatus`, which are JVMTI's thread states.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ThreadStatus {
    New = 0,
    Terminated = 2,
    Runnable = 5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
}

/// The monitor that a thread is stopped at.
#[derive(Clone, Copy)]
pub enum Blocker {
    Entering(Handle),
    /// In `Object.wait`, which lasts until the monitor is taken again.
    Waiting(Handle),
}

/// How often, and for how long, a thread has been blocked on a monitor or has waited.
#[derive(Clone, Copy, Default)]
pub struct WaitCounts {
    pub blocked: u64,
    pub blocked_time: Duration,
    pub waited: u64,
    pub waited_time: Duration,
}

impl Thread {
    pub fn blocker(&self) -> Option<Blocker> {
        self.blocker.get()
    }

    pub fn wait_counts(&self) -> WaitCounts {
        self.waits.get()
    }

    /// Runs a wait, with the carrier in that status meanwhile.
    pub(super) fn in_status<R>(&mut self, status: ThreadStatus, wait: impl FnOnce(&mut Thread) -> R) -> R {
        let tally = |t: &Thread, times: u64, time: Duration| {
            let mut counts = t.waits.get();
            let (count, total) = match status {
                ThreadStatus::Blocked => (&mut counts.blocked, &mut counts.blocked_time),
                _ => (&mut counts.waited, &mut counts.waited_time),
            };
            (*count, *total) = (*count + times, *total + time);
            t.waits.set(counts);
        };
        tally(self, 1, Duration::ZERO);
        ThreadObject(self.carrier()).set_status(status);
        let start = Instant::now();
        let result = wait(self);
        ThreadObject(self.carrier()).set_status(ThreadStatus::Runnable);
        tally(self, 0, start.elapsed());
        result
    }
}
