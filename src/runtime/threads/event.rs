//! A sticky wake-up signal for one waiting thread.
//!
//! Protocol: the waiter (1) takes the lock, (2) changes `EMPTY` to `ASLEEP`, and (3) waits for that to change. A
//! signaller that finds `ASLEEP` passes through the lock before it notifies, so it can't come between steps 2 and 3.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const EMPTY: u8 = 0;
const SIGNALLED: u8 = 1;
const ASLEEP: u8 = 2;

/// About what it costs two threads to put one to sleep and wake it. Raising it wastes more when a spin fails.
const SPIN: Duration = Duration::from_micros(4);
/// A thread whose spins fail does one in every so many waits, to see whether that has changed.
const RAREST_SPIN: u32 = 64;

/// Signals don't add up, and one may be left over from an earlier wait: waiters check their condition in a loop.
#[derive(Default)]
pub struct Event {
    state: AtomicU8,
    falling_asleep: Mutex<()>,
    changed: Condvar,
    /// The calls of [`spin`](Self::spin) since the last that got a signal. Only the waiter uses it.
    misses: AtomicU32,
}

impl Event {
    pub fn signal(&self) {
        if self.state.swap(SIGNALLED, SeqCst) == ASLEEP {
            drop(self.falling_asleep.lock());
            self.changed.notify_one();
        }
    }

    /// Consumes a signal that is already there.
    pub fn take(&self) -> bool {
        self.state.swap(EMPTY, SeqCst) == SIGNALLED
    }

    /// Consumes a signal that comes within microseconds, which saves both threads a system call. It tries ever more
    /// rarely while none does.
    pub fn spin(&self) -> bool {
        let misses = self.misses.load(Relaxed).wrapping_add(1);
        if misses.is_power_of_two() || misses.is_multiple_of(RAREST_SPIN) {
            let start = Instant::now();
            while self.state.load(Relaxed) == EMPTY && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
        }
        let is_signalled = self.take();
        self.misses.store(if is_signalled { 0 } else { misses }, Relaxed);
        is_signalled
    }

    /// Waits for a signal and consumes it. False if the deadline came first.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut guard = self.falling_asleep.lock();
        _ = self.state.compare_exchange(EMPTY, ASLEEP, SeqCst, SeqCst);
        let is_asleep = |_: &mut ()| self.state.load(SeqCst) == ASLEEP;
        match deadline {
            Some(deadline) => drop(self.changed.wait_while_until(&mut guard, is_asleep, deadline)),
            None => self.changed.wait_while(&mut guard, is_asleep),
        }
        self.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_lasts_until_it_is_consumed_once() {
        let event = Event::default();
        assert!(!event.spin() && !event.wait(Some(Instant::now())));
        event.signal();
        event.signal();
        assert!(event.wait(None) && !event.take());
    }

    #[test]
    fn no_signal_is_lost_between_spinning_and_sleeping() {
        let (ping, pong) = (Event::default(), Event::default());
        let receive = |event: &Event, round: u32| assert!(round.is_multiple_of(3) && event.spin() || event.wait(None));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for round in 0..5000 {
                    receive(&ping, round);
                    pong.signal();
                }
            });
            for round in 0..5000 {
                ping.signal();
                receive(&pong, round);
            }
        });
    }
}
