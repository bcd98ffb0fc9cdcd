//! Bytecode: the opcodes, and their decoding to a normal form without short, wide or per-type variants.

mod decode;
mod instruction;
mod opcode;

pub use decode::{DecodeError, Instructions, decode};
pub use instruction::{BinaryOp, CompareOp, Condition, Instruction, InvokeKind, StackOp, Switch};
pub use opcode::Opcode;

/// An offset into a method's bytecode. In verified code it is below 65,536.
pub type Bci = u32;
