//! Monitors for virtual threads, which leave their carriers where a platform thread would block.
//!
//! Protocol: the thread (1) freezes its stack, (2) joins the monitor's queue as any thread does, and (3) suspends. Each
//! time that the library runs it again, it (4) competes for the lock before any frame thaws, and on losing stays
//! suspended. A thread that is pinned, or finds no memory for step 1, blocks its carrier instead.

use std::sync::Arc;

use super::monitors::{self, Place, Waiter};
use super::virtual_threads::VirtualThread;
use crate::execution::continuations::Freeze;
use crate::{Blocker, Handle, JavaResult, Obj, Thread};

/// What a suspended thread is stopped for.
pub struct Stop {
    waiter: Arc<Waiter>,
    goal: Goal,
}

#[derive(Clone, Copy)]
enum Goal {
    Enter,
    /// In the wait set, as far as the thread knows.
    Wait,
    /// Taking the lock again after a wait.
    Reenter {
        is_notified: bool,
    },
}

/// What a stopped thread finds when it is run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    StillStopped,
    /// It has the lock, which is not on its lock stack yet.
    Entered,
    /// It has the lock again, and its wait returns.
    Reentered,
    /// It has the lock again, and its wait throws.
    Interrupted,
}

impl Thread {
    fn mounted(&self) -> VirtualThread<'_> {
        VirtualThread(self.java_thread())
    }

    fn freeze_at(&mut self, blocker: Blocker) -> Option<Freeze> {
        if !self.runs_virtual_thread() || !self.mounted().is_running() {
            return None;
        }
        self.freeze(Some(blocker)).map_err(|_| self.take_pending()).ok()?.ok()
    }

    /// `monitorenter`, for generated code. The thread may be suspended once it leaves the runtime.
    pub(crate) fn enter_or_unmount(&mut self, object: Handle) {
        if self.try_enter(object) {
            return;
        }
        let Some(freeze) = self.freeze_at(Blocker::Entering(object)) else { return self.enter_slowly(object) };
        let waiter = Waiter::of_virtual(self.java_thread(), Place::Entering);
        if monitors::lock_or_queue(object.get(self), &waiter, false) {
            return self.push_lock(object.get(self), false);
        }
        self.mounted().begin_blocking();
        self.suspend(freeze, Some(Stop { waiter, goal: Goal::Enter }));
    }

    /// `Object.wait0`, for its builtin. The thread may be suspended once that returns.
    pub fn wait_or_unmount(&mut self, object: Handle, millis: i64) -> JavaResult<()> {
        let will_wait = millis >= 0 && self.holds_lock(object.get(self)) && !self.is_interrupted();
        let Some(freeze) = will_wait.then(|| self.freeze_at(Blocker::Waiting(object))).flatten() else {
            return self.wait(object, millis);
        };
        let waiter = Waiter::of_virtual(self.java_thread(), Place::Waiting);
        self.mounted().begin_waiting(millis);
        monitors::join_wait_set(object.get(self), &waiter);
        monitors::unlock(object.get(self));
        self.suspend(freeze, Some(Stop { waiter, goal: Goal::Wait }));
        Ok(())
    }

    /// Step 4.
    pub(crate) fn retry_monitor(&self, Stop { waiter, goal }: &mut Stop, object: Obj<'_>) -> Outcome {
        let mut is_queued = !waiter.is(Place::Woken);
        if let Goal::Wait = goal {
            let is_notified = monitors::leave_wait_set(object, waiter);
            is_queued &= is_notified;
            *goal = Goal::Reenter { is_notified };
        }
        if is_queued || !monitors::lock_or_queue(object, waiter, monitors::spin_to_lock(object)) {
            self.mounted().begin_blocking();
            return Outcome::StillStopped;
        }
        match goal {
            Goal::Enter => Outcome::Entered,
            Goal::Reenter { is_notified: false } if self.mounted().is_interrupted() => Outcome::Interrupted,
            Goal::Wait | Goal::Reenter { .. } => Outcome::Reentered,
        }
    }
}
