//! The types in the locals and on the stack, and the checked operations on them.

use std::fmt::Display;

use super::hierarchy::{Hierarchy, Verdict};
use super::method::Verifier;
use super::types::Type;
use super::{Classes, Failure};
use crate::Kind;

#[derive(Default)]
pub(super) struct Frame<'a> {
    /// Locals beyond the end are `Top`.
    pub locals: Vec<Type<'a>>,
    pub stack: Vec<Type<'a>>,
    /// Set in a constructor until it has called another.
    pub is_this_uninitialized: bool,
}

impl<'a> Frame<'a> {
    fn local(&self, slot: usize) -> Type<'a> {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }

    /// Why this frame, with `stack` in place of its own, cannot flow into `declared`, whose stack is as deep.
    pub fn mismatch<C: Classes>(
        &self,
        stack: &[Type],
        declared: &Frame,
        hierarchy: &mut Hierarchy<C>,
    ) -> Verdict<C, Option<String>> {
        for (area, ours, theirs) in [("locals", &self.locals[..], &declared.locals), ("stack", stack, &declared.stack)]
        {
            for (slot, &to) in theirs.iter().enumerate() {
                let from = ours.get(slot).copied().unwrap_or(Type::Top);
                if !hierarchy.is_assignable(from, to)? {
                    return Ok(Some(not_assignable(from, area, slot, format!("{to} (stack map, {area}[{slot}])"))));
                }
            }
        }
        let loses_flag = self.is_this_uninitialized && !declared.is_this_uninitialized;
        Ok(loses_flag.then(|| "Current frame's flags are not assignable to stack map frame's.".into()))
    }
}

pub(super) fn not_assignable(found: Type, area: &str, slot: usize, expected: impl Display) -> String {
    format!("Type {found} (current frame, {area}[{slot}]) is not assignable to {expected}")
}

impl<'a, C: Classes> Verifier<'a, '_, C> {
    pub fn push_slot(&mut self, slot: Type<'a>) -> Verdict<C> {
        if self.frame.stack.len() >= self.code.max_stack.into() {
            return Err(self.location.reject("Operand stack overflow", "Exceeded max stack size.").into());
        }
        self.frame.stack.push(slot);
        Ok(())
    }

    pub fn push(&mut self, value: Type<'a>) -> Verdict<C> {
        value.slots().try_for_each(|slot| self.push_slot(slot))
    }

    pub fn pop_slot(&mut self) -> Verdict<C, Type<'a>> {
        let underflow = || self.location.reject("Operand stack underflow", "Attempt to pop empty stack.").into();
        self.frame.stack.pop().ok_or_else(underflow)
    }

    /// Rejects the operand that was popped last.
    pub fn bad_operand(&self, summary: &str, found: Type, expected: impl Display) -> Failure<C::Error> {
        self.location.reject(summary, &not_assignable(found, "stack", self.frame.stack.len(), expected)).into()
    }

    /// Pops a value that is assignable to `expected`, and gives its own type.
    pub fn pop(&mut self, expected: Type<'a>) -> Verdict<C, Type<'a>> {
        let second_half = expected.second_half().map(|_| self.pop_slot()).transpose()?;
        let found = self.pop_slot()?;
        if second_half != expected.second_half() || !self.hierarchy.is_assignable(found, expected)? {
            return Err(self.bad_operand("Bad type on operand stack", found, expected));
        }
        Ok(found)
    }

    pub fn pop_if(&mut self, is_suitable: fn(Type<'a>) -> bool, expected: &str) -> Verdict<C, Type<'a>> {
        let found = self.pop_slot()?;
        if is_suitable(found) { Ok(found) } else { Err(self.bad_operand("Bad type on operand stack", found, expected)) }
    }

    /// A reference may be uninitialized.
    pub fn pop_kind(&mut self, kind: Kind) -> Verdict<C, Type<'a>> {
        match kind {
            Kind::Reference => self.pop_if(Type::is_reference, "reference type"),
            _ => self.pop(Type::of_kind(kind)),
        }
    }

    fn bad_local(&self, summary: &str, slot: usize) -> Failure<C::Error> {
        self.location.reject(summary, &format!("Local index {slot} is invalid")).into()
    }

    fn check_local_exists(&self, slot: usize, kind: Kind) -> Verdict<C> {
        let exists = slot + kind.slots() <= self.code.max_locals.into();
        if exists { Ok(()) } else { Err(self.bad_local("Local variable table overflow", slot)) }
    }

    pub fn read_local(&self, slot: usize, kind: Kind) -> Verdict<C, Type<'a>> {
        if kind.slots() == 2 && slot + 2 > self.frame.locals.len() {
            return Err(self.bad_local("get long/double overflows locals", slot));
        }
        self.check_local_exists(slot, kind)?;
        let (found, expected) = (self.frame.local(slot), Type::of_kind(kind));
        let reason = match kind {
            Kind::Reference if found.is_reference() => return Ok(found),
            Kind::Reference => not_assignable(found, "locals", slot, "reference type"),
            _ if expected.slots().zip(slot..).all(|(part, slot)| self.frame.local(slot) == part) => return Ok(found),
            _ => not_assignable(found, "locals", slot, expected),
        };
        Err(self.location.reject("Bad local variable type", &reason).into())
    }

    pub fn store(&mut self, slot: usize, kind: Kind) -> Verdict<C> {
        let value = self.pop_kind(kind)?;
        self.check_local_exists(slot, kind)?;
        let (locals, end) = (&mut self.frame.locals, slot + kind.slots());
        locals.resize(locals.len().max(end), Type::Top);
        // What is left of a value that loses one half is unusable.
        if locals[slot].is_second_half() {
            locals[slot - 1] = Type::Top;
        }
        if locals[end - 1].second_half().is_some() {
            locals[end] = Type::Top;
        }
        value.slots().zip(slot..).for_each(|(part, slot)| locals[slot] = part);
        self.locals_version += 1;
        Ok(())
    }

    /// A constructor has run: every copy of the object is now `initialized`.
    pub fn initialize(&mut self, uninitialized: Type<'a>, initialized: Type<'a>) {
        let slots = self.frame.locals.iter_mut().chain(&mut self.frame.stack);
        slots.filter(|slot| **slot == uninitialized).for_each(|slot| *slot = initialized);
        self.locals_version += 1;
    }
}
