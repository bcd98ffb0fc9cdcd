//! The pass over one method, and the checks of where control goes: on, to a branch target, or to a handler.

use super::error::{IN_BYTECODE, Location};
use super::frame::Frame;
use super::hierarchy::{Hierarchy, Verdict};
use super::stack_map::StackMap;
use super::types::{Named, Type};
use super::{Classes, Rejection};
use crate::bytecode::{self, DecodeError};
use crate::{Bci, ClassFile, Code, Handler, Instruction, MethodInfo, descriptor};

const MISSING_FRAME: &str = "Expected stackmap frame at this location.";

struct Catch<'a> {
    handler: Handler,
    exception: Type<'a>,
    /// The `locals_version` that was last found to suit the handler.
    checked_version: u64,
}

pub(super) struct Verifier<'a, 'b, C: Classes> {
    pub file: &'a ClassFile,
    pub code: &'b Code<'a>,
    pub location: Location<'b>,
    pub hierarchy: &'b mut Hierarchy<'a, C>,
    pub frame: Frame<'a>,
    /// Rises whenever a local changes, so that handlers are checked again only then.
    pub locals_version: u64,
    stack_map: StackMap<'a>,
    /// Where a declared frame is spelled out for comparison.
    declared: Frame<'a>,
    catches: Vec<Catch<'a>>,
}

pub(super) fn verify_method<'a, C: Classes>(
    file: &'a ClassFile,
    method: &MethodInfo,
    code: &Code<'a>,
    hierarchy: &mut Hierarchy<'a, C>,
) -> Verdict<C> {
    let location = Location { file, method, bytecode: code.bytecode(), bci: 0 };
    let frame = entry_frame(file, method, hierarchy.this);
    let starts_instruction = find_instructions(location)?;
    let mut verifier = Verifier {
        file,
        code,
        location,
        hierarchy,
        frame,
        locals_version: 1,
        stack_map: StackMap::default(),
        declared: Frame::default(),
        catches: Vec::new(),
    };
    verifier.check_tables(&starts_instruction)?;
    verifier.stack_map =
        StackMap::read(file, verifier.hierarchy.this, location, code, &verifier.frame, &starts_instruction)?;
    verifier.check_instructions()
}

fn entry_frame<'a>(file: &'a ClassFile, method: &MethodInfo, this: Named<'a>) -> Frame<'a> {
    let is_this_uninitialized = method.name(file) == b"<init>" && this != Named::OBJECT;
    let receiver = if is_this_uninitialized { Type::UninitializedThis } else { Type::Named(this) };
    let parameters = descriptor::parameters(method.descriptor(file)).filter_map(Type::of_descriptor);
    let arguments = (!method.flags.is_static()).then_some(receiver).into_iter().chain(parameters);
    Frame { locals: arguments.flat_map(Type::slots).collect(), stack: Vec::new(), is_this_uninitialized }
}

/// Tells of each bci whether an instruction starts there.
fn find_instructions(mut location: Location) -> Result<Vec<bool>, Box<Rejection>> {
    let mut starts_instruction = vec![false; location.bytecode.len()];
    while let Some(starts) = starts_instruction.get_mut(location.bci as usize) {
        *starts = true;
        location.bci = match bytecode::decode(location.bytecode, location.bci) {
            Ok((_, next)) => next,
            // Its length is known, so its turn can come later.
            Err(DecodeError::BadArrayType) => location.bci + 2,
            Err(_) => return Err(location.reject("Bad instruction", IN_BYTECODE)),
        };
    }
    Ok(starts_instruction)
}

impl<'a, C: Classes> Verifier<'a, '_, C> {
    fn check_tables(&mut self, starts_instruction: &[bool]) -> Verdict<C> {
        let location = self.location;
        let is_start = |bci: Bci| starts_instruction.get(bci as usize) == Some(&true);
        let is_end = |bci: Bci| is_start(bci) || bci as usize == starts_instruction.len();
        let require = |is_legal: bool, column: &str, value: Bci| {
            if is_legal { Ok(()) } else { Err(location.malformed(&format!("Illegal {column} {value}"))) }
        };
        for handler @ Handler { start, end, target, catch_type } in self.code.handlers() {
            require(is_start(start), "exception table start_pc", start)?;
            require(is_end(end), "exception table end_pc", end)?;
            require(is_start(target), "exception table handler_pc", target)?;
            let caught = catch_type
                .and_then(|index| Named::of_constant(self.file, self.hierarchy.this, index))
                .unwrap_or(Named::THROWABLE);
            let exception = Type::Named(caught);
            if !self.hierarchy.is_subtype(caught, Named::THROWABLE)? {
                let summary = format!("Catch type is not a subclass of Throwable in exception handler {target}");
                let index = catch_type.unwrap_or(0);
                let reason =
                    format!("Type {exception} (constant pool {index}) is not assignable to 'java/lang/Throwable'");
                return Err(location.at(target).reject(&summary, &reason).into());
            }
            self.catches.push(Catch { handler, exception, checked_version: 0 });
        }
        for variable in self.code.local_variables() {
            require(is_start(variable.start), "local variable table start_pc", variable.start)?;
            require(is_end(variable.end), "local variable table length", variable.end - variable.start)?;
        }
        Ok(())
    }

    fn check_instructions(&mut self) -> Verdict<C> {
        let bytecode = self.location.bytecode;
        let (mut frames_passed, mut falls_here) = (0, true);
        while (self.location.bci as usize) < bytecode.len() {
            if let Some(declared) = self.stack_map.get(frames_passed).filter(|frame| frame.bci == self.location.bci) {
                if falls_here {
                    self.check_flow(declared.bci, None, |_| "Instruction type does not match stack map".into())?;
                }
                self.stack_map.expand(declared, &mut self.frame);
                self.locals_version += 1;
                frames_passed += 1;
            } else if !falls_here {
                return Err(self.location.reject("Expecting a stack map frame", MISSING_FRAME).into());
            }
            let (instruction, next) = bytecode::decode(bytecode, self.location.bci)
                .map_err(|_| self.location.reject("Illegal newarray instruction", IN_BYTECODE))?;
            // A store throws nothing once it has changed its local.
            let is_store = matches!(instruction, Instruction::Store(..));
            if is_store {
                self.check_handlers()?;
            }
            let was_this_uninitialized = self.frame.is_this_uninitialized;
            self.check_instruction(instruction)?;
            if !is_store {
                // To a handler, a constructor that called another has failed: it may not return normally.
                let now = std::mem::replace(&mut self.frame.is_this_uninitialized, was_this_uninitialized);
                self.check_handlers()?;
                self.frame.is_this_uninitialized = now;
            }
            falls_here = instruction.falls_through();
            self.location.bci = next;
        }
        Ok(self.location.require(!falls_here, "Control flow falls through code end")?)
    }

    /// Checks that the frame can flow to `target`, where it arrives with `exception` alone on its stack if given.
    fn check_flow(&mut self, target: Bci, exception: Option<Type>, summary: fn(Bci) -> String) -> Verdict<C> {
        let Some(declared) = self.stack_map.at(target) else {
            let summary = format!("Expecting a stackmap frame at branch target {}", target as i32);
            return Err(self.location.reject(&summary, MISSING_FRAME).into());
        };
        self.stack_map.expand(declared, &mut self.declared);
        let stack = if exception.is_some() { exception.as_slice() } else { &self.frame.stack };
        if stack.len() != self.declared.stack.len() {
            return Err(self
                .location
                .reject(&summary(target), "Current frame's stack size doesn't match stackmap.")
                .into());
        }
        match self.frame.mismatch(stack, &self.declared, self.hierarchy)? {
            Some(reason) => Err(self.location.at(target).reject(&summary(target), &reason).into()),
            None => Ok(()),
        }
    }

    pub fn check_jump(&mut self, target: Bci) -> Verdict<C> {
        let (bci, offset) = (self.location.bci, target.wrapping_sub(self.location.bci) as i32);
        if offset.unsigned_abs() > u16::MAX.into() {
            let summary = format!("Illegal target of jump or branch (bci {bci} + offset {offset})");
            return Err(self.location.reject(&summary, IN_BYTECODE).into());
        }
        self.check_flow(target, None, |target| format!("Inconsistent stackmap frames at branch target {target}"))
    }

    pub fn check_handlers(&mut self) -> Verdict<C> {
        for position in 0..self.catches.len() {
            let Catch { handler, exception, checked_version } = self.catches[position];
            if handler.covers(self.location.bci) && checked_version != self.locals_version {
                let summary = |target| format!("Stack map does not match the one at exception handler {target}");
                self.check_flow(handler.target, Some(exception), summary)?;
                self.catches[position].checked_version = self.locals_version;
            }
        }
        Ok(())
    }
}
