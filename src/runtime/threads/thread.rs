//! A thread's own state, and its transitions between running Java and being blocked.
//!
//! Whatever can reach a safepoint takes `&mut Thread`. Other threads see a `&Thread` only in a handshake.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr;

use nix::sys::signal::{SigSet, Signal};
use parking_lot::{Mutex, MutexGuard};
use rjvm_collector::{Mutator, Slot};
use rjvm_compiler::abi::{ThreadContext, ThreadPrefix};

use super::native::stack_bounds;
use super::registry::Link;
use super::{Blocker, ThreadObject, WaitCounts};
use crate::execution::stack::StackState;
use crate::loading::Unfinished;
use crate::objects::HandleStack;
use crate::{Handle, Obj, vm};

thread_local! {
    static CURRENT: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
}

#[repr(C)]
pub struct Thread {
    pub mutator: Mutator,
    pub context: ThreadContext,
    pub stack: StackState,
    /// A `JNIEnv` is the address of this field.
    jni_functions: *const c_void,
    pub(crate) handles: HandleStack,
    /// What JNI keeps for the thread.
    pub native_state: OnceCell<Box<dyn Any>>,
    /// The memory of the lock stack.
    pub(super) lock_storage: Vec<u64>,
    /// How many entries of the lock stack native code has made.
    pub(super) native_locks: usize,
    pub(super) link: &'static Link,
    pub(super) blocker: Cell<Option<Blocker>>,
    pub(super) waits: Cell<WaitCounts>,
    /// The classes that this thread is loading, to detect a cycle.
    pub(crate) loading: Vec<Unfinished>,
    /// Set while an `OutOfMemoryError` is being made.
    pub(crate) is_exhausted: bool,
    random: Cell<u64>,
    os_id: i32,
}

const _: () =
    assert!(offset_of!(Thread, mutator) == 0 && offset_of!(Thread, context) == offset_of!(ThreadPrefix, context));

fn as_slot(word: &Cell<u64>) -> &Slot {
    // SAFETY: only the context's references are passed here, which `visit_roots` keeps up to date.
    unsafe { Slot::at(word.as_ptr() as usize) }
}

impl Thread {
    /// Where the `JNIEnv` is in a thread.
    pub const JNI_ENV_OFFSET: usize = offset_of!(Thread, jni_functions);
    /// Where the height of the handle stack is. Restoring it frees the handles made since.
    pub const HANDLE_MARK_OFFSET: usize = offset_of!(Thread, handles.top);

    /// Joins the calling thread to the heap, running, with no Java object yet. It lives until [`leave`](Self::leave).
    #[expect(clippy::mut_from_ref, reason = "the thread is new, and only holds the link")]
    pub(super) fn enter(link: &'static Link) -> &'static mut Thread {
        // Optimized code finds nulls by faulting, and native code may have started the thread with signals blocked.
        SigSet::from(Signal::SIGSEGV).thread_unblock().expect("the signal exists");
        let thread = Box::leak(Box::new(Thread {
            mutator: Mutator::new(vm().heap),
            context: ThreadContext::default(),
            stack: StackState::new(stack_bounds()),
            jni_functions: vm().natives.jni_functions,
            handles: HandleStack::default(),
            native_state: OnceCell::new(),
            lock_storage: Vec::new(),
            native_locks: 0,
            link,
            blocker: Cell::default(),
            waits: Cell::default(),
            loading: Vec::new(),
            is_exhausted: false,
            random: Cell::new(vm().threads.next_seed()),
            os_id: nix::unistd::gettid().as_raw(),
        }));
        thread.reserve_locks(1);
        thread.arm_stack_limit();
        CURRENT.set(thread);
        // SAFETY: the box stays where it is until `leave`.
        unsafe { thread.mutator.attach() };
        link.set_mutator(thread.mutator.reference());
        thread
    }

    /// Leaves the heap, and frees the thread.
    ///
    /// # Safety
    /// The thread is not used again.
    pub(super) unsafe fn leave(&mut self) {
        self.mutator.detach();
        CURRENT.set(ptr::null_mut());
        // SAFETY: `enter` leaked the box.
        drop(unsafe { Box::from_raw(self) });
    }

    /// The calling thread, if it is attached.
    ///
    /// # Safety
    /// No other borrow of the thread is used meanwhile.
    #[inline]
    pub unsafe fn current() -> Option<&'static mut Thread> {
        // SAFETY: the pointer is null or that of this thread's box.
        unsafe { CURRENT.get().as_mut() }
    }

    /// # Safety
    /// `mutator` is part of a thread that stays attached for `'a`.
    pub unsafe fn from_mutator<'a>(mutator: *const Mutator) -> &'a Thread {
        // SAFETY: the mutator is the first field.
        unsafe { &*mutator.cast() }
    }

    #[inline]
    pub fn jni_env(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.address() + Self::JNI_ENV_OFFSET)
    }

    /// # Safety
    /// `env` is the calling thread's, and no other borrow of the thread is used meanwhile.
    #[inline]
    pub unsafe fn from_jni_env(env: *mut c_void) -> &'static mut Thread {
        // SAFETY: the caller's.
        unsafe { &mut *env.byte_sub(Self::JNI_ENV_OFFSET).cast() }
    }

    #[inline]
    pub fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    /// The kernel's number for the thread.
    pub fn os_id(&self) -> i32 {
        self.os_id
    }

    #[inline]
    pub fn poll(&mut self) {
        self.mutator.poll();
    }

    /// Runs native code or a wait, during which pauses go ahead without this thread.
    #[inline]
    pub fn blocked<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.mutator.blocked(body)
    }

    /// The way back in from [`blocked`](Self::blocked), for calls that native code makes.
    #[inline]
    pub fn from_native<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        self.mutator.leave_blocked();
        let result = body(self);
        self.mutator.enter_blocked();
        result
    }

    /// Takes a lock that is held across safepoints, without holding up a pause.
    pub fn lock<'m, T>(&mut self, mutex: &'m Mutex<T>) -> MutexGuard<'m, T> {
        mutex.try_lock().unwrap_or_else(|| self.blocked(|| mutex.lock()))
    }

    /// `Thread.currentThread`: the mounted virtual thread, or else the carrier.
    #[inline]
    pub fn java_thread(&self) -> Obj<'_> {
        self.try_java_thread().expect("the thread has an object")
    }

    /// `None` for a moment, while the thread attaches.
    #[inline]
    pub fn try_java_thread(&self) -> Option<Obj<'_>> {
        Obj::load(self, as_slot(&self.context.current_thread))
    }

    pub fn set_java_thread(&self, thread: Obj<'_>) {
        self.context.current_thread.set(thread.raw());
    }

    #[inline]
    pub fn carrier(&self) -> Obj<'_> {
        Obj::load(self, as_slot(&self.context.carrier_thread)).expect("the thread has an object")
    }

    pub fn name(&self) -> String {
        self.try_java_thread().map(|it| ThreadObject(it).name()).unwrap_or_default()
    }

    pub fn scoped_value_cache(&self) -> Option<Obj<'_>> {
        Obj::load(self, as_slot(&self.context.scoped_value_cache))
    }

    pub fn set_scoped_value_cache(&self, cache: Option<Obj<'_>>) {
        self.context.scoped_value_cache.set(cache.map_or(0, Obj::raw));
    }

    #[inline]
    pub fn pending(&self) -> Option<Obj<'_>> {
        Obj::load(self, as_slot(&self.context.pending_exception))
    }

    #[inline]
    pub fn take_pending(&self) -> Option<Handle> {
        let pending = self.pending().map(Obj::handle);
        self.context.pending_exception.set(0);
        pending
    }

    /// Shows `visit` the thread's roots outside its frames. A lock stack's entry may carry a tag.
    pub(crate) fn visit_roots(&self, visit: impl FnMut(&Slot)) {
        let ThreadContext { pending_exception, current_thread, carrier_thread, scoped_value_cache, .. } = &self.context;
        let words = [pending_exception, current_thread, carrier_thread, scoped_value_cache];
        words.into_iter().chain(self.lock_entries()).map(as_slot).chain(self.handles.slots()).for_each(visit);
    }

    /// The next number of the thread's own xorshift sequence.
    pub(crate) fn next_random(&self) -> u32 {
        let mut state = self.random.get();
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        self.random.set(state);
        (state >> 32) as u32
    }
}
