//! A sticky wake-up signal for one waiting thread.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// Signals don't add up, and one may be left over from an earlier wait: waiters check their condition in a loop.
#[derive(Default)]
pub struct Event {
    signalled: Mutex<bool>,
    changed: Condvar,
}

impl Event {
    pub fn signal(&self) {
        *self.signalled.lock() = true;
        self.changed.notify_one();
    }

    /// Consumes a signal that is already there.
    pub fn take(&self) -> bool {
        std::mem::take(&mut self.signalled.lock())
    }

    /// Waits for a signal and consumes it. False if the deadline came first.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut signalled = self.signalled.lock();
        match deadline {
            Some(deadline) => drop(self.changed.wait_while_until(&mut signalled, |set| !*set, deadline)),
            None => self.changed.wait_while(&mut signalled, |set| !*set),
        }
        std::mem::take(&mut signalled)
    }
}
