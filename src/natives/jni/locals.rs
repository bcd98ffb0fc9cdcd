//! Frames of local references, and the reuse of deleted ones.
//!
//! A local reference is a handle, so the runtime's handle stack owns the slots and frees them by scope. Native code may
//! also delete references in any order, in a loop that never returns, so deleted slots are listed here and reused.
//! Invariant: the slots listed from `frame.first_deleted` on belong to the innermost frame or an outer one, and are
//! forgotten when the innermost frame ends.
//! A stub begins no frame for its call. The first deletion or push does, on finding that the anchor is not the
//! frame's, and the stub then has the frame ended.
//! A virtual thread is pinned while it has a native frame, so this state can belong to the operating system's thread.

use std::cell::{Cell, RefCell};

use rjvm_runtime::execution::stack::frames::FrameKind;
use rjvm_runtime::{Handle, HandleMark, Method, Thread};

#[derive(Clone, Copy, Default)]
struct Frame {
    /// The thread's anchor while the frame's native code runs.
    anchor: usize,
    first_deleted: usize,
    /// How many of the pushed frames belong to outer calls.
    first_pushed: usize,
}

/// A frame made by `PushLocalFrame`.
struct PushedFrame {
    mark: HandleMark,
    outer_first_deleted: usize,
}

#[derive(Default)]
struct Lists {
    deleted: Vec<Handle>,
    pushed: Vec<PushedFrame>,
    /// For each frame that was begun for a stub: the frame before it, and the call that had locals then.
    interrupted: Vec<(Frame, usize)>,
}

#[derive(Default)]
struct Locals {
    frame: Cell<Frame>,
    lists: RefCell<Lists>,
}

/// The thread's own, made at their first use and freed with it.
#[inline]
fn locals(t: &Thread) -> &Locals {
    t.native_state.get_or_init(|| Box::new(Locals::default())).downcast_ref().expect("a thread's state is its locals")
}

impl Locals {
    /// Begins a frame, and yields the one that was current.
    #[inline]
    fn begin(&self, t: &Thread) -> Frame {
        let lists = self.lists.borrow();
        let (first_deleted, first_pushed) = (lists.deleted.len(), lists.pushed.len());
        self.frame.replace(Frame { anchor: t.context.anchor.get(), first_deleted, first_pushed })
    }

    /// Makes sure that the current frame is the running call's own.
    fn claim(&self, t: &Thread) -> &Locals {
        let anchor = t.context.anchor.get();
        if self.frame.get().anchor != anchor {
            let outer = self.begin(t);
            self.lists.borrow_mut().interrupted.push((outer, t.context.call_with_locals.replace(anchor)));
        }
        self
    }

    /// Makes `outer` the current frame again, and forgets what belonged to the one that ends.
    #[inline]
    fn return_to(&self, outer: Frame) {
        let ended = self.frame.replace(outer);
        let mut lists = self.lists.borrow_mut();
        lists.deleted.truncate(ended.first_deleted);
        lists.pushed.truncate(ended.first_pushed);
    }
}

/// Runs native code that the VM calls. The caller owns the handle scope.
#[inline]
pub fn in_native_frame<R>(t: &mut Thread, native_code: impl FnOnce(&mut Thread) -> R) -> R {
    let outer = locals(t).begin(t);
    let result = native_code(t);
    locals(t).return_to(outer);
    result
}

/// Ends the frame that was begun for a stub's call.
pub(crate) fn end_call(t: &Thread) {
    let locals = locals(t);
    let (outer, call) = locals.lists.borrow_mut().interrupted.pop().expect("the call has a frame");
    t.context.call_with_locals.set(call);
    locals.return_to(outer);
}

/// The native method that is running. None for an attached thread's own code, and for foreign functions.
pub(super) fn running_method(t: &Thread) -> Option<&'static Method> {
    let frame = t.frames().next().filter(|frame| matches!(frame.kind, FrameKind::Native))?;
    Some(frame.method()).filter(|method| method.native_state.get().is_some())
}

pub(super) fn push_frame(t: &Thread) {
    let locals = locals(t).claim(t);
    let (mut lists, outer) = (locals.lists.borrow_mut(), locals.frame.get());
    locals.frame.set(Frame { first_deleted: lists.deleted.len(), ..outer });
    lists.pushed.push(PushedFrame { mark: t.handle_mark(), outer_first_deleted: outer.first_deleted });
}

/// Frees the references of the last pushed frame. Does nothing if the running call has pushed none.
pub(super) fn pop_frame(t: &Thread) {
    let locals = locals(t).claim(t);
    let (mut lists, inner) = (locals.lists.borrow_mut(), locals.frame.get());
    if lists.pushed.len() > inner.first_pushed
        && let Some(pushed) = lists.pushed.pop()
    {
        lists.deleted.truncate(inner.first_deleted);
        locals.frame.set(Frame { first_deleted: pushed.outer_first_deleted, ..inner });
        t.release_handles(pushed.mark);
    }
}

pub(super) fn delete(t: &Thread, local: Handle) {
    if local.try_get(t).is_some() {
        local.clear();
        locals(t).claim(t).lists.borrow_mut().deleted.push(local);
    }
}

/// A deleted slot that the innermost frame may use again.
#[inline]
pub(super) fn take_deleted(t: &Thread) -> Option<Handle> {
    let locals = locals(t);
    let (frame, deleted) = (locals.frame.get(), &mut locals.lists.borrow_mut().deleted);
    if frame.anchor == t.context.anchor.get() && deleted.len() > frame.first_deleted { deleted.pop() } else { None }
}
