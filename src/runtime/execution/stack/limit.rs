//! A thread's stack: its limit, and what happens there.
//!
//! ```text
//! low                                                             high
//! | for Rust and C | for @ReservedStackAccess | for Java               |
//!                                             ^ the limit
//! ```
//!
//! Every Java method, and every call into Java, checks the limit first. So the part for Rust and C must hold only one
//! stretch of their frames, however Java and native code nest.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_classfile::VmAnnotations;

use super::watermark::Watermark;
use crate::execution::continuations::Mounted;
use crate::{Exception, JavaResult, KnownClass, KnownField, Ref, Thread, Thrown};

/// Unoptimized Rust has much larger frames. Only what a thread touches takes memory.
const NATIVE_ZONE: usize = if cfg!(debug_assertions) { 512 << 10 } else { 192 << 10 };
/// What a lock may borrow, so that an overflow doesn't leave it half taken.
const RESERVED_ZONE: usize = 16 << 10;
/// How many frames from the top a method with `@ReservedStackAccess` can be, and still lend its callees the reserve.
const RESERVED_DEPTH: usize = 64;

/// What a thread's stack needs on top of Java's part.
const STACK_RESERVE: usize = NATIVE_ZONE + RESERVED_ZONE;

static STACK_OVERFLOW_ERROR: KnownClass = KnownClass::new("java/lang/StackOverflowError");
static SCOPED_VALUE_BINDINGS: KnownField<Ref> = KnownField::new("java/lang/Thread", "scopedValueBindings");

/// Java gets half as much again as it asks for. An unoptimized frame has room for its whole operand stack, so it can be
/// larger than HotSpot's, by which programs have chosen their sizes.
pub fn native_stack_size(asked: usize) -> usize {
    asked.saturating_add(asked / 2 + STACK_RESERVE)
}

#[derive(Default)]
pub struct StackState {
    limit: usize,
    /// Generated code has skipped an access that faulted. Set by a signal handler on this thread.
    has_memory_fault: AtomicBool,
    pub(crate) watermark: Watermark,
    pub(crate) continuations: Mounted,
}

impl StackState {
    /// For a stack that spans these addresses.
    pub fn new(addresses: Range<usize>) -> StackState {
        // A thread that native code attaches brings its own stack, which may be small.
        let limit = addresses.start + STACK_RESERVE.min(addresses.len() / 4 * 3);
        StackState { limit, ..StackState::default() }
    }
}

impl Thread {
    /// Tells generated code where the stack ends.
    pub fn arm_stack_limit(&self) {
        self.mutator.set_stack_limit(self.stack.limit);
    }

    /// Makes the next poll of generated code throw for an access that has faulted. A signal handler may call this.
    pub fn note_memory_fault(&self) {
        self.stack.has_memory_fault.store(true, Ordering::Relaxed);
        self.mutator.set_stack_limit(usize::MAX);
    }

    /// The poll of generated code.
    pub(crate) fn poll_for_java(&mut self) -> JavaResult<()> {
        self.poll();
        if self.stack.has_memory_fault.load(Ordering::Relaxed) { Err(self.throw_memory_fault()) } else { Ok(()) }
    }

    /// For an `Unsafe` access to a page that the kernel cannot supply, as of a mapped file that was truncated.
    #[cold]
    pub fn throw_memory_fault(&mut self) -> Thrown {
        self.stack.has_memory_fault.store(false, Ordering::Relaxed);
        self.arm_stack_limit();
        self.throw(Exception::InternalError, "a fault occurred in an unsafe memory access operation")
    }

    /// Throws `StackOverflowError` if the caller's frame is past the limit. For Rust code that recurs.
    #[inline]
    pub fn check_stack(&mut self) -> JavaResult<()> {
        let marker = 0u8;
        self.check_stack_reaches(&raw const marker as usize)
    }

    /// Whether Java may use the stack down to `lowest`, without the reserve.
    #[inline]
    pub(crate) fn has_stack_down_to(&self, lowest: usize) -> bool {
        lowest >= self.stack.limit
    }

    /// Throws `StackOverflowError` unless Java may use the stack down to `lowest`.
    #[inline]
    pub(crate) fn check_stack_reaches(&mut self, lowest: usize) -> JavaResult<()> {
        if self.has_stack_down_to(lowest) || self.may_borrow_reserve(lowest) { Ok(()) } else { Err(self.overflow()) }
    }

    #[cold]
    fn may_borrow_reserve(&self, lowest: usize) -> bool {
        let is_entitled =
            |frame: super::JavaFrame| frame.method.annotations().contains(VmAnnotations::RESERVED_STACK_ACCESS);
        lowest >= self.stack.limit - RESERVED_ZONE && self.java_frames().take(RESERVED_DEPTH).any(is_entitled)
    }

    /// No constructor runs, since there is no stack for one.
    #[cold]
    fn overflow(&mut self) -> Thrown {
        self.forget_scoped_values();
        self.scoped(|t| {
            let class = STACK_OVERFLOW_ERROR.get().expect("the VM needs more stack to boot");
            let error = t.new_object(class).and_then(|error| t.fill_in_stack_trace(error).map(|()| error));
            error.map_or_else(|thrown| thrown, |error| t.throw_object(error))
        })
    }

    /// For an error that may keep Java from restoring the bindings. Java finds them again on the stack.
    pub fn forget_scoped_values(&self) {
        self.context.scoped_value_cache.set(0);
        self.java_thread().set_ref(&SCOPED_VALUE_BINDINGS, None);
    }
}
