//! Frame layouts. Offsets are bytes from the frame pointer, and the stack grows down.
//!
//! ```text
//!        interpreter and baseline          native method              upcall
//!   +8   return address                    return address             return address, into Rust
//!    0   caller's frame pointer            caller's frame pointer     Rust's frame pointer
//!   -8   method                            method                     the previous anchor
//!  -16   step, top (interpreter only)      last argument slot         Rust's saved registers
//!  -24   lock depth                        ...                        ...
//!  -32   synchronized object               argument slot 0
//!  -40   local 0
//!        ...
//!        operand stack slot 0
//!        ...
//! ```
//!
//! Walking: the thread's anchor points at a [`Record`]. Its `frame` is the last Java frame, its `pc` tells which kind
//! of frame that is, and `frame` points at the next `Record`. An upcall frame leads to the previous anchor instead.
//!
//! Unwinding: the `unwind` entry picks a frame and sets the thread's [`Resume`](super::Resume).
//! - To catch, clear the pending exception and write it to operand stack slot 0. Resume at the handler's
//!   `SideTable::entry_at`, or use [`set_interpreter_position`] with a depth of 1 and resume at
//!   `Stubs::interpreter_resume`. In both, the stack pointer is the frame pointer less `MethodData::frame_size`.
//! - At an upcall frame, leave the exception pending and resume at the frame's own `pc`. Any aligned stack pointer
//!   below its saved registers will do, such as the end of the `Record` that points at it.
//! - A frame that is left, if its method `uses_locks`, must release the locks above its [`LOCK_DEPTH`].
//!
//! Invariant: apart from the chain of frame pointers, only an upcall frame and the frame under a continuation hold
//! addresses in the stack.

use super::{MethodData, REGISTER_ARGUMENTS};

/// What a frame pointer, or the anchor, points at: the caller's frame and where it continues.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub frame: usize,
    pub pc: usize,
}

/// The `*const MethodHeader` of an interpreter, baseline or native frame.
pub const METHOD: isize = -8;
/// The word that holds an interpreter frame's [`Position`].
pub const POSITION: isize = TOP;
/// The low 32 bits of the address of the interpreter's current step.
pub(crate) const STEP: isize = -12;
/// The offset of the interpreter's first free operand stack slot, an `i32`. Zero during entry.
pub(crate) const TOP: isize = -16;
/// `lock_top - lock_base` in bytes, a `usize`, before the method locked anything. Set only if it `uses_locks`.
pub const LOCK_DEPTH: isize = -24;
/// The reference that a synchronized method locks. Set only in such a method, and there from its first safepoint.
pub const LOCKED_OBJECT: isize = -32;
/// The anchor that an upcall frame restores when it returns.
pub const UPCALL_ANCHOR: isize = -8;

/// The offset of a local variable.
pub const fn local(index: usize) -> isize {
    -40 - 8 * index as isize
}

/// The offset of an operand stack slot, counted from the bottom.
pub const fn operand(max_locals: usize, index: usize) -> isize {
    local(max_locals + index)
}

/// The offset of slot 0 of a native frame's arguments. The others follow at higher addresses.
pub const fn native_arguments(argument_slots: usize) -> isize {
    let slots = if argument_slots < REGISTER_ARGUMENTS { REGISTER_ARGUMENTS } else { argument_slots };
    METHOD - 8 * slots as isize
}

/// The bytes that the runtime may use in the native frame of `Stubs::continuation`.
pub const CONTINUATION_ENTRY_SIZE: usize = 72;
/// Their offset, which is also the end of that frame.
pub const CONTINUATION_ENTRY: isize = native_arguments(0) - CONTINUATION_ENTRY_SIZE as isize;
const _: () = assert!(CONTINUATION_ENTRY % 16 == 0);

/// Where an interpreter or baseline frame has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub bci: u16,
    /// How many operand stack slots are valid. Their types are those before the instruction at `bci`, and the slots
    /// above are garbage: a call has popped its arguments, and an instruction that throws may have dropped everything.
    pub depth: u16,
    /// The method has not begun: its arguments are stored, it holds no lock, and none of its handlers applies.
    pub is_entering: bool,
}

impl Position {
    pub const ENTERING: Self = Self { bci: 0, depth: 0, is_entering: true };

    pub const fn new(bci: u16, depth: u16) -> Self {
        Self { bci, depth, is_entering: false }
    }
}

/// Reads the position of an interpreter frame.
///
/// # Safety
/// `frame` is a stopped interpreter frame, or a copy of one, of the method that `data` belongs to.
pub unsafe fn interpreter_position(frame: *const u8, data: &MethodData) -> Position {
    // SAFETY: the interpreter stores both words before it calls anything that can walk the stack.
    let (step, top) = unsafe { (*frame.offset(STEP).cast::<u32>(), *frame.offset(TOP).cast::<i32>()) };
    let bci = step.wrapping_sub(data.steps_start as u32) / 4;
    match top {
        0 => Position::ENTERING,
        _ => Position::new(bci as u16, ((operand(data.max_locals.into(), 0) - top as isize) / 8) as u16),
    }
}

/// Sets where `Stubs::interpreter_resume` or `Stubs::interpreter_return` continues in a frame.
///
/// # Safety
/// `frame` is the frame pointer of a writable frame laid out for the method that `data` belongs to.
pub unsafe fn set_interpreter_position(frame: *mut u8, data: &MethodData, bci: u16, depth: u16) {
    // SAFETY: both words are in the frame's fixed part.
    unsafe {
        *frame.offset(STEP).cast::<u32>() = (data.steps_start + 4 * usize::from(bci)) as u32;
        *frame.offset(TOP).cast::<i32>() = operand(data.max_locals.into(), depth.into()) as i32;
    }
}
