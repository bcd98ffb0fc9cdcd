//! Finding the handler of the pending exception.
//!
//! Frames are dropped one by one, by moving the anchor. So the stack is whole at every step, should a catch type need
//! loading or a lock need the slow path, and Java code that runs meanwhile sees only the frames that are left.
//! The unwinder itself still runs above the dropped frames, where an overflow has left no room for a class loader. So
//! before it resolves a catch type, it starts over on the shorter stack.

use rjvm_compiler::abi::frame as layout;
use rjvm_optimizer::code::Reason;

use super::frames::{Frame, FrameKind};
use crate::execution::optimized::deoptimize;
use crate::execution::stubs;
use crate::{Class, Handle, JavaResult, Method, Thread, throw};

/// Sets the thread to resume at a handler, or to return from the latest upcall with the exception pending.
pub(crate) fn unwind(t: &mut Thread) {
    let start = t.context.anchor.get();
    loop {
        let frame = t.top_frame();
        match frame.kind {
            FrameKind::Upcall => return frame.leave_upcall(t),
            FrameKind::Optimized(code, start) if deoptimize::catch(t, &frame, code, start) => return,
            FrameKind::Native if t.is_under_continuation(&frame) && t.leave_segment(0) => return,
            FrameKind::Optimized(..) | FrameKind::Native => {}
            FrameKind::Interpreted | FrameKind::Baseline(..) => {
                let position = frame.position();
                let search = |t| find_handler(t, frame.method(), position.bci, frame.record == start);
                match if position.is_entering { Search::Absent } else { search(t) } {
                    Search::Found(handler) => {
                        frame.prepared().history.note_failure(position.bci, Reason::Exception);
                        return catch(t, &frame, handler);
                    }
                    Search::Unresolved => return t.transfer(stubs().leave_runtime, frame.record, frame.record),
                    Search::Absent => {}
                }
                if let Some(depth) = frame.lock_depth() {
                    release_locks(t, &frame, depth);
                }
            }
        }
        t.stack.watermark.expose(frame.pointer, &t.mutator);
        t.context.anchor.set(frame.pointer);
    }
}

enum Search {
    /// With the handler's bci.
    Found(u16),
    Absent,
    /// It takes a catch type that is not resolved yet to tell.
    Unresolved,
}

/// Looks in `method` for the handler of the pending exception, thrown at `bci`. If a catch type fails to resolve, that
/// error takes the exception's place.
fn find_handler(t: &mut Thread, method: &'static Method, bci: u16, may_resolve: bool) -> Search {
    let handlers = method.prepared().into_iter().flat_map(|prepared| prepared.code.handlers());
    for handler in handlers.filter(|handler| handler.covers(bci.into())) {
        match handler.catch_type {
            Some(index) if !may_resolve && method.source().resolved_class(index).is_none() => {
                return Search::Unresolved;
            }
            Some(index) if !catches(t, method.source(), index) => {}
            _ => return Search::Found(handler.target as u16),
        }
    }
    Search::Absent
}

fn catches(t: &mut Thread, class: &'static Class, index: u16) -> bool {
    let caught = class.resolved_class(index).or_else(|| set_aside_pending(t, |t| class.resolve_class(t, index)));
    caught.is_some_and(|caught| t.pending().is_some_and(|exception| exception.is_instance_of(caught)))
}

/// Runs `action` with no exception pending. Afterwards the one that it threw is pending, or else the earlier one.
fn set_aside_pending<R>(t: &mut Thread, action: impl FnOnce(&mut Thread) -> JavaResult<R>) -> Option<R> {
    t.scoped(|t| {
        let exception = t.take_pending().expect("an exception is in flight");
        action(t).ok().inspect(|_| _ = t.throw_object(exception))
    })
}

fn catch(t: &Thread, frame: &Frame, handler: u16) {
    let exception = t.context.pending_exception.replace(0);
    let bottom = layout::operand(frame.prepared().data.max_locals.into(), 0);
    // SAFETY: a pending exception is good.
    frame.slot(bottom).set_root(unsafe { rjvm_collector::Obj::from_bits(exception) });
    frame.resume_at(t, handler, 1);
}

/// Releases what a frame that is being dropped has locked. Unless that is exactly the object that it is synchronized
/// on, its locking was unbalanced, and `IllegalMonitorStateException` takes the exception's place.
fn release_locks(t: &mut Thread, frame: &Frame, depth: usize) {
    let is_synchronized = frame.prepared().data.is_synchronized;
    if !is_synchronized && t.lock_entries().len() <= depth {
        return;
    }
    set_aside_pending(t, |t| {
        let own = frame.word(layout::LOCKED_OBJECT);
        let held = is_synchronized.then(|| t.locks_from(depth).find(|object| object.raw() == own)).flatten();
        let held = held.map(|object| object.handle());
        held.map_or(Ok(()), |object| t.monitor_exit(object))?;
        release_stray_locks(t, frame, depth)?;
        if is_synchronized && held.is_none() {
            throw!(t, IllegalMonitorStateException);
        }
        Ok(())
    });
}

/// Releases the locks that the frame's `monitorenter` instructions have left, and throws if there were any. Locks that
/// native code took are meant to outlast their callers.
pub(crate) fn release_stray_locks(t: &mut Thread, frame: &Frame, depth: usize) -> JavaResult<()> {
    if t.lock_entries().len() <= depth + t.native_locks() || !frame.prepared().has_monitor_enter() {
        return Ok(());
    }
    let stray: Vec<Handle> = t.locks_from(depth).rev().map(|object| object.handle()).collect();
    stray.into_iter().try_for_each(|object| t.monitor_exit(object))?;
    throw!(t, IllegalMonitorStateException)
}
