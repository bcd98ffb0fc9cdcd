//! The frames that a `StackMapTable` attribute declares.
//!
//! A frame is written as a change to the one before, and so it is stored: its locals are a list linked backwards,
//! which shares its beginning with earlier frames. Memory is thus linear in the attribute.

use super::Rejection;
use super::error::Location;
use super::frame::Frame;
use super::types::{Named, Type};
use crate::reader::{Reader, Truncated};
use crate::{Bci, ClassFile, Code, Opcode};

/// A list of types, by its length and its last node.
#[derive(Clone, Copy, Default)]
struct List {
    length: usize,
    last: usize,
    has_uninitialized_this: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub bci: Bci,
    locals: List,
    stack: List,
    is_this_uninitialized: bool,
}

#[derive(Default)]
pub(super) struct StackMap<'a> {
    /// A type, and the list that it extends.
    nodes: Vec<(Type<'a>, List)>,
    /// By ascending bci.
    frames: Vec<Declared>,
}

impl<'a> StackMap<'a> {
    pub fn read(
        file: &'a ClassFile,
        this: Named<'a>,
        location: Location,
        code: &Code<'a>,
        entry: &Frame<'a>,
        starts_instruction: &[bool],
    ) -> Result<Self, Box<Rejection>> {
        let body = code.attributes.clone().and_then(|attributes| attributes.find(b"StackMapTable"));
        let Some(body) = body.filter(|body| !matches!(body, [] | [0, 0, ..])) else { return Ok(StackMap::default()) };
        let map = StackMap::default();
        let mut parser = Parser { map, reader: Reader::new(body), file, this, location, code, starts_instruction };
        let malformed = |fault| location.malformed(&format!("StackMapTable format error: {fault}"));
        match parser.read_frames(entry) {
            Ok(()) => Ok(parser.map),
            Err(Fault::Format(fault)) => Err(Box::new(Rejection { is_final: true, ..*malformed(fault) })),
            Err(Fault::Misfit(fault)) => Err(malformed(fault)),
            Err(Fault::Offset) => {
                Err(location.reject("StackMapTable error: bad offset", "Invalid stackmap specification."))
            }
        }
    }

    /// The frame at a position in the table.
    pub fn get(&self, position: usize) -> Option<Declared> {
        self.frames.get(position).copied()
    }

    pub fn at(&self, bci: Bci) -> Option<Declared> {
        self.get(self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok()?)
    }

    pub fn expand(&self, declared: Declared, frame: &mut Frame<'a>) {
        for (mut list, types) in [(declared.locals, &mut frame.locals), (declared.stack, &mut frame.stack)] {
            types.resize(list.length, Type::Top);
            for slot in types.iter_mut().rev() {
                (*slot, list) = self.nodes[list.last];
            }
        }
        frame.is_this_uninitialized = declared.is_this_uninitialized;
    }

    fn extended(&mut self, list: List, slot: Type<'a>) -> List {
        self.nodes.push((slot, list));
        let has_uninitialized_this = list.has_uninitialized_this || slot == Type::UninitializedThis;
        List { length: list.length + 1, last: self.nodes.len() - 1, has_uninitialized_this }
    }

    /// The list without its last value, of one slot or two.
    fn chopped(&self, list: List) -> Option<List> {
        let &(slot, shorter) = self.nodes.get(list.last).filter(|_| list.length > 0)?;
        if slot.is_second_half() { self.chopped(shorter) } else { Some(shorter) }
    }
}

enum Fault {
    /// The attribute cannot be read.
    Format(&'static str),
    /// It can, but describes other code.
    Misfit(&'static str),
    Offset,
}

impl From<Truncated> for Fault {
    fn from(_: Truncated) -> Self {
        Fault::Format("access beyond the end of attribute")
    }
}

struct Parser<'a, 'b> {
    map: StackMap<'a>,
    reader: Reader<'a>,
    file: &'a ClassFile,
    this: Named<'a>,
    location: Location<'b>,
    code: &'b Code<'a>,
    starts_instruction: &'b [bool],
}

impl<'a> Parser<'a, '_> {
    fn is_instruction(&self, bci: Bci) -> bool {
        self.starts_instruction.get(bci as usize) == Some(&true)
    }

    fn read_frames(&mut self, entry: &Frame<'a>) -> Result<(), Fault> {
        let locals = entry.locals.iter().fold(List::default(), |list, &slot| self.map.extended(list, slot));
        let is_this_uninitialized = entry.is_this_uninitialized;
        let mut frame = Declared { bci: 0, locals, stack: List::default(), is_this_uninitialized };
        for position in 0..self.reader.u16()? {
            frame = self.read_frame(frame, frame.bci + Bci::from(position > 0))?;
            if !self.is_instruction(frame.bci) {
                return Err(Fault::Offset);
            }
            self.map.frames.push(frame);
        }
        if self.reader.rest().is_empty() { Ok(()) } else { Err(Fault::Format("wrong attribute size")) }
    }

    fn read_frame(&mut self, previous: Declared, earliest_bci: Bci) -> Result<Declared, Fault> {
        let Declared { mut locals, mut is_this_uninitialized, .. } = previous;
        let (max_locals, max_stack) = (self.code.max_locals, self.code.max_stack);
        let form = self.reader.u8().map_err(|_| Fault::Format("wrong attribute size"))?;
        let distance = if form < 128 { u16::from(form % 64) } else { self.reader.u16()? };
        let mut stack = List::default();
        match form {
            0..=63 | 251 => {}
            64..=127 | 247 => stack = self.read_types(stack, 1, max_stack)?,
            128..=246 => return Err(Fault::Format("reserved frame type")),
            248..=250 => {
                let shorter = (form..251).try_fold(locals, |list, _| self.map.chopped(list));
                locals = shorter.ok_or(Fault::Misfit("bad type array size"))?;
                is_this_uninitialized = false;
            }
            252..=254 => locals = self.read_types(locals, u16::from(form - 251), max_locals)?,
            255 => {
                let count = self.reader.u16()?;
                locals = self.read_types(List::default(), count, max_locals)?;
                let count = self.reader.u16()?;
                stack = self.read_types(stack, count, max_stack)?;
                is_this_uninitialized = false;
            }
        }
        is_this_uninitialized |= locals.has_uninitialized_this || stack.has_uninitialized_this;
        Ok(Declared { bci: earliest_bci + Bci::from(distance), locals, stack, is_this_uninitialized })
    }

    fn read_types(&mut self, mut list: List, count: u16, max_slots: u16) -> Result<List, Fault> {
        for _ in 0..count {
            list = self.read_type()?.slots().fold(list, |list, slot| self.map.extended(list, slot));
        }
        if list.length <= max_slots.into() { Ok(list) } else { Err(Fault::Misfit("bad type array size")) }
    }

    fn read_type(&mut self) -> Result<Type<'a>, Fault> {
        const SIMPLE: [Type; 7] =
            [Type::Top, Type::Int, Type::Float, Type::Double, Type::Long, Type::Null, Type::UninitializedThis];
        match self.reader.u8()? {
            7 => {
                let named = Named::of_constant(self.file, self.this, self.reader.u16()?);
                named.map(Type::Named).ok_or(Fault::Format("bad class index"))
            }
            8 => {
                let bci = self.reader.u16()?.into();
                let is_new = self.is_instruction(bci) && self.location.at(bci).opcode() == Some(Opcode::New);
                is_new.then_some(Type::Uninitialized(bci)).ok_or(Fault::Misfit("bad offset for Uninitialized"))
            }
            tag => SIMPLE.get(usize::from(tag)).copied().ok_or(Fault::Format("bad verification type")),
        }
    }
}
