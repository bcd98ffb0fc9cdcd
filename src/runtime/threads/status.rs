//! What a thread is doing, as `Thread.getState` and management see it.

use std::time::{Duration, Instant};

use crate::{Handle, KnownField, Obj, Ref, Thread};

pub static HOLDER: KnownField<Ref> = KnownField::new("java/lang/Thread", "holder");
static STATUS: KnownField<i32> = KnownField::new("java/lang/Thread$FieldHolder", "threadStatus");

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

impl ThreadStatus {
    /// The number that a platform thread's status is now.
    pub fn code_of(thread: Obj<'_>) -> i32 {
        thread.get_ref(&HOLDER).map_or(ThreadStatus::New as i32, |holder| holder.get(&STATUS))
    }

    /// Does nothing to a thread whose constructor has not run yet.
    pub(super) fn assign(self, thread: Obj<'_>) {
        if let Some(holder) = thread.get_ref(&HOLDER) {
            holder.set(&STATUS, self as i32);
        }
    }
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
        status.assign(self.carrier());
        let start = Instant::now();
        let result = wait(self);
        ThreadStatus::Runnable.assign(self.carrier());
        tally(self, 0, start.elapsed());
        result
    }
}
