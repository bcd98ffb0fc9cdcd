//! Lazy healing of a thread's frames after the colors have flipped.
//!
//! ```text
//! youngest                                              oldest
//! | healed frames | trap | frames healed since | stale frames |
//!                                              ^ `first_stale`
//! ```
//!
//! Protocol: (1) after a flip, the top frame is healed, and the return address into the next is replaced by a stub:
//! the trap. (2) A worker heals on from `first_stale`, a batch at a time, while the thread runs. (3) A thread that
//! returns or unwinds into the trap heals a few frames itself, if any are left, and moves the trap to `first_stale`.
//!
//! Invariant: the trap is never older than `first_stale`, so no code runs in a stale frame, and no stale frame is
//! popped. Only the thread, or whoever holds it stopped, moves the trap; a worker writes nothing but references.
//! An upcall frame is healed together with the Java frame before it, since Rust returns to that one with no trap.

use std::cell::Cell;

use parking_lot::{Mutex, MutexGuard};
use rjvm_collector::{Access, Obj};
use rjvm_compiler::abi::frame::Record;

use super::frames::{Frame, FrameKind};
use crate::Thread;
use crate::execution::stubs;

/// The frames that a thread heals at a time. Raising it means fewer traps, and longer ones.
const THREAD_BATCH: usize = 2;
/// The frames that a worker heals while it holds the lock, which the thread may be waiting for.
const WORKER_BATCH: usize = 16;

#[derive(Default)]
pub struct Watermark {
    /// The address of the record whose return address is replaced, or zero.
    trap: Cell<usize>,
    /// What that record held.
    displaced_pc: Cell<usize>,
    /// The youngest frame that is not healed. The lock is held while frames are healed.
    first_stale: Mutex<Option<Frame>>,
}

impl Watermark {
    /// The return address that `pc`, read from a record, stands for.
    #[inline]
    pub(super) fn real_pc(&self, pc: usize) -> usize {
        if pc == stubs().watermark_return { self.displaced_pc.get() } else { pc }
    }

    fn remove_trap(&self) {
        if let record @ 1.. = self.trap.replace(0) {
            // SAFETY: the record is still on the stack, since returning through it would have sprung the trap.
            unsafe { (*(record as *mut Record)).pc = self.displaced_pc.get() };
        }
    }

    /// Heals a few more frames, and sets the trap behind them. There is no trap now.
    fn advance(&self, first_stale: &mut Option<Frame>, healer: &Access) {
        heal_batch(first_stale, THREAD_BATCH, healer);
        if let Some(frame) = first_stale {
            self.trap.set(frame.record);
            self.displaced_pc.set(frame.pc);
            // SAFETY: the record belongs to a frame of this thread, which is not running Java code.
            unsafe { (*(frame.record as *mut Record)).pc = stubs().watermark_return };
        }
    }

    /// The thread has returned into the trap, whose record is gone. Returns the address that the trap replaced.
    pub(crate) fn pass(&self, healer: &Access) -> usize {
        let pc = self.displaced_pc.get();
        self.trap.set(0);
        self.advance(&mut self.first_stale.lock(), healer);
        pc
    }

    /// The thread is dropping every frame that is younger than the one that `record` leads to.
    #[inline]
    pub(crate) fn expose(&self, record: usize, healer: &Access) {
        while (1..=record).contains(&self.trap.get()) {
            self.remove_trap();
            self.pass(healer);
        }
    }
}

fn heal_batch(first_stale: &mut Option<Frame>, mut count: usize, healer: &Access) {
    while let Some(frame) = first_stale.filter(|_| count > 0) {
        frame.for_each_reference(|slot| healer.heal(slot));
        frame.keeper().inspect(|&keeper| healer.mark_immovable(keeper));
        count -= usize::from(!matches!(frame.kind, FrameKind::Upcall));
        // SAFETY: stale frames are neither popped nor changed, and the trap is not among their own records.
        *first_stale = unsafe { Frame::at(frame.next_record(), |pc| pc) };
    }
}

/// The colors have flipped: heals the top of the stack of `t`, which is the current thread or is held stopped.
pub fn begin_stack_healing(t: &Thread) {
    let watermark = &t.stack.watermark;
    let mut first_stale = watermark.first_stale.lock();
    watermark.remove_trap();
    *first_stale = t.frames().next();
    watermark.advance(&mut first_stale, &t.mutator);
}

/// Heals the rest of the stack of `t`, which may be running.
pub fn finish_stack_healing(t: &Thread, healer: &Access) {
    let mut first_stale = t.stack.watermark.first_stale.lock();
    while first_stale.is_some() {
        heal_batch(&mut first_stale, WORKER_BATCH, healer);
        MutexGuard::bump(&mut first_stale);
    }
}

/// Shows `visit` every object that the frames of `t` hold. The thread is stopped, and its whole stack is healed.
pub fn visit_frames(t: &Thread, visit: &mut dyn FnMut(Obj<'_>)) {
    for frame in t.frames() {
        frame.for_each_reference(|slot| t.mutator.load(slot).into_iter().for_each(&mut *visit));
        frame.keeper().inspect(|&keeper| visit(t.mutator.immovable(keeper)));
    }
}
