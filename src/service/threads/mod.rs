//! What threads are doing: their stacks, the locks they hold and wait for, and deadlocks.
//!
//! Threads are visited one at a time, by handshake, so a dump causes no pause and is not of one instant. The exception
//! is the search for `java.util.concurrent` locks that a thread holds, which only a walk of the heap can find.

mod deadlock;
mod dump;
mod snapshot;

use std::time::Duration;

pub use deadlock::find_deadlocks;
pub use dump::dump;
use nix::time::{ClockId, clock_gettime};
use rjvm_runtime::{Obj, Thread, ThreadObject};
pub use snapshot::{Detail, Snapshot};

pub fn id_of(thread: Obj<'_>) -> i64 {
    ThreadObject(thread).id()
}

/// A thread's CPU clocks, as Linux numbers them.
#[derive(Clone, Copy)]
pub enum Clock {
    User = 1,
    Total = 2,
}

impl Clock {
    pub fn read(self, thread: &Thread) -> Duration {
        const PER_THREAD: i32 = 4;
        clock_gettime(ClockId::from_raw(!thread.os_id() << 3 | PER_THREAD | self as i32))
            .map(Into::into)
            .unwrap_or_default()
    }
}
