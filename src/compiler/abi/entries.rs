//! The runtime functions that generated code calls.
//!
//! An ordinary entry may reach a safepoint. Its stub sets the anchor, calls it, and then takes the first that applies:
//! 1. If `resume.pc` is set, it makes that transfer.
//! 2. If an exception is pending, it calls `unwind`, which sets `resume`.
//! 3. It returns the result through the anchor's `pc`, which the runtime may have replaced.
//!
//! The runtime heals the frame that it returns to. Reference arguments and results are raw and good.
//! A leaf has no anchor, and must neither reach a safepoint nor throw.

use super::{MethodHeader, Site, ThreadPointer};

/// Calls a Java method with `method.argument_slots` raw arguments. The result is garbage if an exception is pending.
pub type Upcall =
    unsafe extern "C" fn(thread: ThreadPointer, method: *const MethodHeader, arguments: *const u64) -> u64;

/// An exception that generated code asks `raise` for, with the meaning of its two details.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    NullPointer,
    DivisionByZero,
    /// The index and the length, each an `i32` in the low bits.
    IndexOutOfBounds,
    /// The object's class and the class that it was cast to.
    ClassCast,
    /// The class of the value.
    ArrayStore,
    /// `IncompatibleClassChangeError`: the receiver's class, and the interface that it lacks.
    NotImplemented,
}

macro_rules! runtime_entries {
    (
        ordinary { $($(#[$doc:meta])* $variant:ident $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)* }
        special { $($rest:tt)* }
    ) => {
        /// The runtime's implementation of each entry.
        #[derive(Clone, Copy)]
        pub struct RuntimeEntries {
            $(
                $(#[$doc])*
                pub $name: unsafe extern "C" fn(thread: ThreadPointer $(, $argument: $type)*) $(-> $result)?,
            )*
            $($rest)*
        }

        /// Names an ordinary entry of [`RuntimeEntries`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum RuntimeEntry {
            $($variant),*
        }

        impl RuntimeEntry {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl RuntimeEntries {
            /// The address of an entry's Rust function.
            pub fn address(&self, entry: RuntimeEntry) -> usize {
                match entry {
                    $(RuntimeEntry::$variant => self.$name as usize),*
                }
            }
        }
    };
}

runtime_entries! {
    ordinary {
        /// A method's entry found the limit word above its frame, which reaches down to `lowest`. Polls, and throws
        /// `StackOverflowError` if `lowest` is below the real limit. The frame's position is `ENTERING`.
        CheckStack check_stack(lowest: usize);
        /// A loop's header found the limit word raised.
        Poll poll();
        /// The top frame's `calls_left` (at bci 0) or `loops_left` (at a loop's header) is below zero. Winds it up, and
        /// may compile the method, or move the frame to other code through `resume`. The whole frame is valid, and
        /// at bci 0 a synchronized method already holds its lock.
        TierUp tier_up();
        /// Resolves and links a site of the top frame's method, and initializes the class if the instruction does.
        LinkSite link_site(site: *const Site);
        /// Allocates an instance of a class that is initialized, or is being initialized by this thread.
        NewInstance new_instance(class: u32) -> u64;
        /// Allocates an array. The length may be negative.
        NewArray new_array(class: u32, length: i32) -> u64;
        /// Allocates nested arrays. Length `n` is the low half of the word `n` words below `lengths`.
        NewMultiArray new_multi_array(class: u32, lengths: *const u64, count: u32) -> u64;
        /// Locks an object that is not null, where the inline sequence gave up.
        MonitorEnter monitor_enter(object: u64);
        /// Unlocks likewise, or throws `IllegalMonitorStateException`.
        MonitorExit monitor_exit(object: u64);
        /// The top frame is returning, has unlocked its synchronized object, and the lock stack is not at its recorded
        /// depth. Throws `IllegalMonitorStateException` if the frame is at fault.
        UnbalancedReturn unbalanced_return();
        /// Makes an exception that is not null pending.
        Throw throw(exception: u64);
        /// Makes a new exception pending.
        Raise raise(fault: Fault, first: u64, second: u64);
        /// Throws the error that explains why `select_method` returned null.
        ThrowSelectionError throw_selection_error(receiver_class: u32, resolved: *const MethodHeader);
        /// The top frame is that of `Stubs::continuation`, and begins. Resumes its continuation through `resume`, or
        /// gives the method that starts it, or null if it stays suspended.
        EnterContinuation enter_continuation(is_resumed: u32, is_virtual_thread: u32) -> *const MethodHeader;
        /// `Continuation.doYield`, which the top frame has called. Gives the reason if the continuation is pinned, and
        /// otherwise leaves it through `resume`.
        YieldContinuation yield_continuation() -> u32;
        /// The frames on that of `Stubs::continuation` have returned `result`. Puts older ones in their place through
        /// `resume`, if any are still frozen.
        LeaveContinuation leave_continuation(result: u64);
    }
    special {
        /// Finds the pending exception's handler, starting at the anchor, and sets `resume`. May reach a safepoint.
        pub unwind: unsafe extern "C" fn(thread: ThreadPointer),
        /// A leaf: gives a method its real entry, on its first call.
        pub prepare_method: unsafe extern "C" fn(thread: ThreadPointer, method: *const MethodHeader),
        /// A leaf: selects the implementation of an interface's method and fills the itable, or returns null.
        pub select_method: unsafe extern "C" fn(
            thread: ThreadPointer,
            receiver_class: u32,
            resolved: *const MethodHeader,
        ) -> *const MethodHeader,
        /// A leaf: a method has returned to `Stubs::watermark_return`. Heals `frame`, the caller's, and returns the
        /// address that the stub replaced. Only stack below the callee's `Record` is in use.
        pub pass_watermark: unsafe extern "C" fn(thread: ThreadPointer, frame: usize) -> usize,
    }
}
