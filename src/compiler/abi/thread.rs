//! The part of a thread that generated code uses.

use std::cell::Cell;
use std::ffi::c_void;

use rjvm_collector::Mutator;

/// How many argument slots are passed in registers.
pub const REGISTER_ARGUMENTS: usize = 8;
/// The most argument slots that a call has: the JVM's 255 and an appendix.
pub const ARGUMENT_SLOTS: usize = 256;

/// The runtime's thread, which starts with the fields of [`ThreadPrefix`]. The thread register holds one.
pub type ThreadPointer = *mut c_void;

/// How the runtime's thread starts.
#[repr(C)]
pub struct ThreadPrefix {
    pub mutator: Mutator,
    pub context: ThreadContext,
}

/// Thread state shared with generated code. References are raw, and the runtime keeps them good.
#[repr(C)]
pub struct ThreadContext {
    /// The [`Record`](super::frame::Record) pushed by the latest call from Java into the runtime: it holds the last
    /// Java frame and its return address. Zero until there is one, and stale while generated code runs.
    pub anchor: Cell<usize>,
    /// The exception in flight, or zero.
    pub pending_exception: Cell<u64>,
    /// What `Thread.currentThread` returns.
    pub current_thread: Cell<u64>,
    /// What `Thread.currentCarrierThread` returns.
    pub carrier_thread: Cell<u64>,
    /// What `Thread.scopedValueCache` returns.
    pub scoped_value_cache: Cell<u64>,
    /// The lock stack's first entry. The word before it must be readable and zero.
    pub lock_base: Cell<*mut u64>,
    /// The lock stack's first free entry. An entry is a reference, plus one if it repeats an earlier lock.
    pub lock_top: Cell<*mut u64>,
    /// The end of the lock stack's memory.
    pub lock_end: Cell<*mut u64>,
    /// Where to go in place of returning from the runtime.
    pub resume: Resume,
    /// Argument slot `n` is at index `n`. Stubs borrow the first [`REGISTER_ARGUMENTS`] as scratch space.
    pub overflow_arguments: [Cell<u64>; ARGUMENT_SLOTS],
    /// Set in a handshake by a thread that closes a shared memory session. The next poll in a loop clears it.
    pub is_session_closed: Cell<bool>,
    /// The anchor of the innermost call from a stub to C that has deleted or pushed local references, or zero.
    pub call_with_locals: Cell<usize>,
}

impl Default for ThreadContext {
    fn default() -> Self {
        Self {
            anchor: Cell::default(),
            pending_exception: Cell::default(),
            current_thread: Cell::default(),
            carrier_thread: Cell::default(),
            scoped_value_cache: Cell::default(),
            lock_base: Cell::default(),
            lock_top: Cell::default(),
            lock_end: Cell::default(),
            resume: Resume::default(),
            overflow_arguments: [const { Cell::new(0) }; ARGUMENT_SLOTS],
            is_session_closed: Cell::default(),
            call_with_locals: Cell::default(),
        }
    }
}

/// A transfer of control, requested by setting `pc` in a runtime entry or a native function.
///
/// Once that function has returned, the stub sets the stack pointer to `stack`, copies `image_size` bytes from `image`
/// to it, loads the frame pointer and the result register, zeroes `pc` and `image_size`, and jumps. No safepoint comes
/// between. Unwinding, on-stack replacement, deoptimization and continuations are all such transfers.
#[repr(C)]
#[derive(Default)]
pub struct Resume {
    pub pc: Cell<usize>,
    pub frame: Cell<usize>,
    /// A multiple of 16.
    pub stack: Cell<usize>,
    pub result: Cell<u64>,
    /// Frames to install. They lie off the stack, and so may replace the frames of the code that built them.
    pub image: Cell<*const u64>,
    /// A multiple of 8.
    /// A multiple of 16, as the size of every frame is.
    pub image_size: Cell<usize>,
}
