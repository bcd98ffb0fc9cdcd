//! The macro assembler, and the templates that yield the interpreter and the baseline compiler.

pub mod abi;
pub mod masm;
