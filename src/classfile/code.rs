//! A method's body: borrowed from its class file, or owned after a rewrite.

use std::borrow::Cow;

use crate::attributes::Row;
use crate::bytecode::{self, Instructions};
use crate::reader::{Reader, Truncated};
use crate::{Attributes, Bci, ClassFile, Instruction, Table};

/// A row of the exception table. It covers `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: Bci,
    pub end: Bci,
    pub target: Bci,
    /// The pool index of the class caught; `None` catches everything.
    pub catch_type: Option<u16>,
}

impl Handler {
    pub fn covers(&self, bci: Bci) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl Row for Handler {
    const SIZE: usize = 8;

    fn from_columns(column: impl Fn(usize) -> u16) -> Self {
        let catch_type = Some(column(3)).filter(|&index| index != 0);
        Handler { start: column(0).into(), end: column(1).into(), target: column(2).into(), catch_type }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineNumber {
    pub start: Bci,
    pub line: u16,
}

impl Row for LineNumber {
    const SIZE: usize = 4;

    fn from_columns(column: impl Fn(usize) -> u16) -> Self {
        LineNumber { start: column(0).into(), line: column(1) }
    }
}

/// A variable that lives in `slot` over `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalVariable {
    pub start: Bci,
    pub end: Bci,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub slot: u16,
}

impl Row for LocalVariable {
    const SIZE: usize = 10;

    fn from_columns(column: impl Fn(usize) -> u16) -> Self {
        let (start, length) = (Bci::from(column(0)), Bci::from(column(1)));
        LocalVariable {
            start,
            end: start + length,
            name_index: column(2),
            descriptor_index: column(3),
            slot: column(4),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub(crate) bytecode: Cow<'a, [u8]>,
    /// The exception table's rows, as in a class file.
    pub(crate) handlers: Cow<'a, [u8]>,
    /// `None` after a rewrite, which fills the two tables below instead.
    pub(crate) attributes: Option<Attributes<'a>>,
    pub(crate) rewritten_lines: Box<[LineNumber]>,
    pub(crate) rewritten_variables: Box<[LocalVariable]>,
}

impl<'a> Code<'a> {
    pub(crate) fn read(file: &'a ClassFile, body: &'a [u8]) -> Result<Self, Truncated> {
        let mut reader = Reader::new(body);
        Ok(Code {
            max_stack: reader.u16()?,
            max_locals: reader.u16()?,
            bytecode: reader.sized()?.into(),
            handlers: reader.counted(Handler::SIZE)?.into(),
            attributes: Some(Attributes::new(file, reader)),
            rewritten_lines: Box::default(),
            rewritten_variables: Box::default(),
        })
    }

    #[inline]
    pub fn bytecode(&self) -> &[u8] {
        &self.bytecode
    }

    /// Every instruction with its bci, up to the end or to the first that is malformed.
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions::new(&self.bytecode, 0)
    }

    /// The instruction at `bci`, and the bci that follows it.
    ///
    /// # Panics
    /// If no well-formed instruction starts there, which in verified code is the caller's mistake.
    #[inline]
    pub fn instruction_at(&self, bci: Bci) -> (Instruction<'_>, Bci) {
        bytecode::decode(&self.bytecode, bci).expect("verified code has an instruction at this bci")
    }

    /// In the order in which they are tried.
    pub fn handlers(&self) -> Table<'_, Handler> {
        Table::new(&self.handlers)
    }

    fn rows<T: Row>(&self, attribute: &'static [u8]) -> impl Iterator<Item = T> {
        self.attributes.iter().flat_map(move |all| all.clone().find_all(attribute)).flat_map(Table::counted)
    }

    /// In no particular order.
    pub fn line_numbers(&self) -> impl Iterator<Item = LineNumber> {
        self.rows(b"LineNumberTable").chain(self.rewritten_lines.iter().copied())
    }

    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable> {
        self.rows(b"LocalVariableTable").chain(self.rewritten_variables.iter().copied())
    }

    /// The source line of the instruction at `bci`.
    pub fn line_at(&self, bci: Bci) -> Option<u16> {
        let starting_here = self.line_numbers().find(|row| row.start == bci);
        let nearest_before = || self.line_numbers().filter(|row| row.start < bci).max_by_key(|row| row.start);
        starting_here.or_else(nearest_before).map(|row| row.line)
    }
}
