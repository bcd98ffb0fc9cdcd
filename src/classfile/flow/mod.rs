//! Data flow over verified bytecode. None of it reads `StackMapTable`.
//!
//! [`ControlFlow`] finds the blocks, [`FrameKinds`] what each slot holds, and [`Liveness`] which locals are still
//! to be read. Each keeps one fact a block and replays a block to answer for a bci, so a query is given the same
//! code again. None borrows anything. Code with `jsr` goes through [`inline_subroutines`] first.
//! Invariant: any instruction may throw, so a handler sees the locals as they are before each one it covers.

mod effect;
mod graph;
mod kinds;
mod liveness;
mod slots;
mod subroutines;

pub use effect::{StackEffect, constant_kind};
pub use graph::{Block, BlockId, ControlFlow};
pub use kinds::{Frame, FrameKinds, ReferenceMap};
pub use liveness::{LiveLocals, Liveness};
pub use subroutines::{InlineError, has_subroutines, inline_subroutines};
