//! Frames of local references, and the reuse of deleted ones.
//!
//! A local reference is a handle, so the runtime's handle stack owns the slots and frees them by scope. Native code may
//! also delete references in any order, in a loop that never returns, so deleted slots are listed here and reused.
//! Invariant: the slots listed from `frame.first_deleted` on belong to the innermost frame or an outer one, and are
//! forgotten when the innermost frame ends.
//! A virtual thread is pinned while it has a native frame, so this state can belong to the operating system's thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use rjvm_runtime::{Handle, HandleMark, Method, Thread};

#[derive(Clone, Copy)]
struct Frame {
    /// The native method that is running. None for an attached thread's own code, and for foreign functions.
    method: Option<&'static Method>,
    /// Whether Java code called the native code.
    has_java_caller: bool,
    first_deleted: usize,
    /// How many of the pushed frames belong to outer calls.
    first_pushed: usize,
}

const OUTERMOST: Frame = Frame { method: None, has_java_caller: false, first_deleted: 0, first_pushed: 0 };

/// A frame made by `PushLocalFrame`.
struct PushedFrame {
    mark: HandleMark,
    outer_first_deleted: usize,
}

#[derive(Default)]
struct Lists {
    deleted: Vec<Handle>,
    pushed: Vec<PushedFrame>,
}

struct Locals {
    frame: Cell<Frame>,
    /// Freed by [`free_when_empty`]. A destructor could run before that of a library which still uses JNI in its own.
    lists: ManuallyDrop<RefCell<Lists>>,
}

thread_local! {
    static LOCALS: Locals = const {
        let lists = RefCell::new(Lists { deleted: Vec::new(), pushed: Vec::new() });
        Locals { frame: Cell::new(OUTERMOST), lists: ManuallyDrop::new(lists) }
    };
}

impl Locals {
    /// Makes `outer` the current frame again, and forgets what belonged to the one that ends.
    #[inline]
    fn return_to(&self, outer: Frame) {
        let ended = self.frame.replace(outer);
        let mut lists = self.lists.borrow_mut();
        if lists.deleted.capacity() + lists.pushed.capacity() != 0 {
            lists.deleted.truncate(ended.first_deleted);
            lists.pushed.truncate(ended.first_pushed);
            free_when_empty(&mut lists);
        }
    }
}

fn free_when_empty(lists: &mut Lists) {
    if lists.deleted.is_empty() && lists.pushed.is_empty() {
        *lists = Lists::default();
    }
}

/// Runs native code that Java called. The caller owns the handle scope.
#[inline]
pub fn in_native_frame<R>(method: Option<&'static Method>, native_code: impl FnOnce() -> R) -> R {
    let outer = LOCALS.with(|locals| {
        let lists = locals.lists.borrow();
        let (first_deleted, first_pushed) = (lists.deleted.len(), lists.pushed.len());
        locals.frame.replace(Frame { method, has_java_caller: true, first_deleted, first_pushed })
    });
    let result = native_code();
    LOCALS.with(|locals| locals.return_to(outer));
    result
}

/// Forgets the local references of a thread that detaches.
pub(super) fn reset() {
    LOCALS.with(|locals| {
        locals.frame.set(OUTERMOST);
        locals.lists.take();
    });
}

pub(super) fn running_method() -> Option<&'static Method> {
    LOCALS.with(|locals| locals.frame.get().method)
}

pub(super) fn has_java_caller() -> bool {
    LOCALS.with(|locals| locals.frame.get().has_java_caller)
}

pub(super) fn push_frame(t: &Thread) {
    LOCALS.with(|locals| {
        let mut lists = locals.lists.borrow_mut();
        let outer = locals.frame.get();
        locals.frame.set(Frame { first_deleted: lists.deleted.len(), ..outer });
        lists.pushed.push(PushedFrame { mark: t.handle_mark(), outer_first_deleted: outer.first_deleted });
    });
}

/// Frees the references of the last pushed frame. Does nothing if the running call has pushed none.
pub(super) fn pop_frame(t: &Thread) {
    LOCALS.with(|locals| {
        let mut lists = locals.lists.borrow_mut();
        let inner = locals.frame.get();
        if lists.pushed.len() > inner.first_pushed
            && let Some(pushed) = lists.pushed.pop()
        {
            lists.deleted.truncate(inner.first_deleted);
            locals.frame.set(Frame { first_deleted: pushed.outer_first_deleted, ..inner });
            t.release_handles(pushed.mark);
        }
    });
}

pub(super) fn delete(t: &Thread, local: Handle) {
    if local.try_get(t).is_some() {
        local.clear();
        LOCALS.with(|locals| locals.lists.borrow_mut().deleted.push(local));
    }
}

/// A deleted slot that the innermost frame may use again.
#[inline]
pub(super) fn take_deleted() -> Option<Handle> {
    LOCALS.with(|locals| {
        let deleted = &mut locals.lists.borrow_mut().deleted;
        if deleted.len() > locals.frame.get().first_deleted { deleted.pop() } else { None }
    })
}
