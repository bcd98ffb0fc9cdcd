//! The contract between generated code and the runtime.
//!
//! Every structure that generated code reads is defined here and embedded by the runtime, so offsets come from
//! `offset_of!` and cannot drift.
//!
//! Calls: arguments go by JVM slot as raw 64-bit words. A long or double has its value in the first of its two slots,
//! and an int or float is valid in the low 32 bits only. The first [`REGISTER_ARGUMENTS`] slots are in registers and
//! the rest in [`ThreadContext::overflow_arguments`]. The callee's [`MethodHeader`] is in a fixed register, the call
//! goes through its `entry`, and the result is raw bits in one register. No register but the thread's survives a call.
//!
//! Invariant: between a caller loading the arguments and the callee storing them in its frame, there is no safepoint.
//! Deliberately absent: code patching. What changes after compilation is data, in a [`Site`] or a [`MethodHeader`].

mod class;
mod code;
mod entries;
pub mod frame;
mod leaf;
mod method;
mod site;
mod thread;
mod value;
mod vm;

pub(crate) use class::Bucket;
pub use class::{ClassFlags, ClassHeader, ClassTable, DISPLAY_SIZE, INITIALIZED, Itable, VTABLE_OFFSET};
pub use code::{BaselineCode, MachineCode, SideTable, Stub, Stubs};
pub(crate) use code::{CallPoint, Relocation};
pub use entries::{Fault, RuntimeEntries, RuntimeEntry, Upcall};
pub use leaf::{LeafEffect, LibraryLeaf};
pub use method::{BranchProfile, MethodData, MethodHeader, NativeFunction};
pub use site::{Dispatch, Link, ReceiverProfile, Site, SiteState};
pub use thread::{ARGUMENT_SLOTS, REGISTER_ARGUMENTS, Resume, ThreadContext, ThreadPointer, ThreadPrefix};
pub use value::ValueType;
pub use vm::{KnownField, VmView};

/// The layout of an object.
///
/// ```text
/// 0        4          8         12   16
/// | class  | status   | length  |    | elements ...     an array
/// | class  | status   | fields ...                      an instance
///
/// status:  | identity hash (30 bits) | CONTENDED | LOCKED |
/// ```
pub mod object {
    /// The address of the object's [`ClassHeader`](super::ClassHeader), as a `u32`.
    pub const CLASS: i32 = 0;
    /// The `u32` that holds the lock bits and the identity hash.
    pub const STATUS: i32 = 4;
    /// An array's `i32` length.
    pub const LENGTH: i32 = 8;
    /// An array's first element.
    pub const ELEMENTS: i32 = 16;
    /// Status bit: some thread has the object on its lock stack.
    pub const LOCKED: i32 = 1;
    /// Status bit: a thread waits for the lock, so the runtime must release it.
    pub const CONTENDED: i32 = 2;
    /// Where the identity hash starts in the status. A hash of zero means none yet.
    pub const HASH_SHIFT: i32 = 2;
}
