//! Why verification failed.

use std::fmt::Write;

use crate::mutf8::to_string as text;
use crate::{Bci, ClassFile, MethodInfo, Opcode, descriptor};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure<E> {
    Rejected(Box<Rejection>),
    /// A class could not be loaded, so there is no verdict.
    Loading(E),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    /// Whether this is a `ClassFormatError`, and not a `VerifyError`.
    pub is_format_error: bool,
    /// Unless this is set, a file of version 50 may still pass by type inference.
    pub is_final: bool,
    pub message: String,
}

impl<E> From<Box<Rejection>> for Failure<E> {
    fn from(rejection: Box<Rejection>) -> Self {
        Failure::Rejected(rejection)
    }
}

/// The instruction being verified.
#[derive(Clone, Copy)]
pub(super) struct Location<'a> {
    pub file: &'a ClassFile,
    pub method: &'a MethodInfo,
    pub bytecode: &'a [u8],
    pub bci: Bci,
}

pub(super) const IN_BYTECODE: &str = "Error exists in the bytecode";

impl Location<'_> {
    pub fn at(self, bci: Bci) -> Self {
        Location { bci, ..self }
    }

    pub fn opcode(&self) -> Option<Opcode> {
        Opcode::from_u8(*self.bytecode.get(self.bci as usize)?)
    }

    pub fn mnemonic(&self) -> &'static str {
        let unknown = if self.bci as usize >= self.bytecode.len() { "<invalid>" } else { "<illegal>" };
        self.opcode().map_or(unknown, Opcode::name)
    }

    /// A `VerifyError`.
    #[cold]
    pub fn reject(&self, summary: &str, reason: &str) -> Box<Rejection> {
        let Location { file, method, bci, .. } = *self;
        let (class, name, descriptor) = (text(file.name()), text(method.name(file)), text(method.descriptor(file)));
        let mut message = format!("{summary}\nException Details:\n  Location:\n");
        _ = writeln!(message, "    {class}.{name}{descriptor} @{bci}: {}\n  Reason:\n    {reason}", self.mnemonic());
        Box::new(Rejection { is_format_error: false, is_final: false, message })
    }

    /// Rejects the instruction unless `condition` holds.
    pub fn require(&self, condition: bool, summary: &str) -> Result<(), Box<Rejection>> {
        if condition { Ok(()) } else { Err(self.reject(summary, IN_BYTECODE)) }
    }

    /// A `ClassFormatError`.
    #[cold]
    pub fn malformed(&self, fault: &str) -> Box<Rejection> {
        let Location { file, method, .. } = *self;
        let method = descriptor::external_method(file.name(), method.name(file), method.descriptor(file));
        Box::new(Rejection { is_format_error: true, is_final: false, message: format!("{fault} in method '{method}'") })
    }
}
