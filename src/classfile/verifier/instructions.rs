//! The rule of each instruction, apart from those that use fields and methods.

use super::error::IN_BYTECODE;
use super::hierarchy::Verdict;
use super::method::Verifier;
use super::types::{Named, Type};
use super::{Classes, Failure};
use crate::bytecode::{StackOp, Switch};
use crate::descriptor::MAX_DIMENSIONS;
use crate::{BasicType, Instruction, Kind, Opcode, Tag, descriptor, flow};

impl<'a, C: Classes> Verifier<'a, '_, C> {
    pub fn check_instruction(&mut self, instruction: Instruction) -> Verdict<C> {
        use Instruction::*;
        match instruction {
            Nop => Ok(()),
            NullConst => self.push(Type::Null),
            IntConst(_) => self.push(Type::Int),
            LongConst(_) => self.push(Type::Long),
            FloatConst(_) => self.push(Type::Float),
            DoubleConst(_) => self.push(Type::Double),
            Ldc(index) => self.check_ldc(index),
            Load(kind, slot) => self.push(self.read_local(slot.into(), kind)?),
            Store(kind, slot) => self.store(slot.into(), kind),
            Increment(slot, _) => self.read_local(slot.into(), Kind::Int).map(drop),
            ArrayLoad(element) => self.pop_array_and_index(element).and_then(|component| self.push(component)),
            ArrayStore(element) => {
                self.pop(element.kind().map_or(Type::Top, Type::of_kind))?;
                self.pop_array_and_index(element).map(drop)
            }
            Stack(operation) => self.check_shuffle(operation),
            Binary(operation, kind) if operation.is_shift() => self.compute(&[kind, Kind::Int], Some(kind)),
            Binary(_, kind) => self.compute(&[kind, kind], Some(kind)),
            Negate(kind) => self.compute(&[kind], Some(kind)),
            Convert(from, to) => self.compute(&[from], to.kind()),
            Compare(operation) => self.compute(&[operation.kind(); 2], Some(Kind::Int)),
            If(_, target) => self.compute(&[Kind::Int], None).and_then(|()| self.check_jump(target)),
            IfCompare(_, target) => self.compute(&[Kind::Int; 2], None).and_then(|()| self.check_jump(target)),
            IfNull(_, target) => self.compute(&[Kind::Reference], None).and_then(|()| self.check_jump(target)),
            IfSame(_, target) => self.compute(&[Kind::Reference; 2], None).and_then(|()| self.check_jump(target)),
            Goto(target) => self.check_jump(target),
            Jsr(_) | Ret(_) => {
                let summary = match self.location.opcode() {
                    Some(Opcode::Wide) | None => "Bad wide instruction".into(),
                    Some(opcode) => format!("Bad instruction: {:02x}", opcode as u8),
                };
                Err(self.location.reject(&summary, IN_BYTECODE).into())
            }
            Switch(switch) => self.check_switch(switch),
            Return(kind) => self.check_return(kind),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.check_field_access(instruction, index)
            }
            Invoke(kind, index) => self.check_invoke(kind, index),
            New(index) => {
                self.location.require(!self.class_at(index)?.is_array(), "Illegal new instruction")?;
                self.push(Type::Uninitialized(self.location.bci))
            }
            NewPrimitiveArray(element) => self.new_array(Named { dimensions: 1, element, ..Named::class(b"") }, 1),
            NewObjectArray(index) => {
                let component = self.class_at(index)?;
                let too_deep = "Illegal anewarray instruction, array has more than 255 dimensions";
                self.location.require(usize::from(component.dimensions) < MAX_DIMENSIONS, too_deep)?;
                self.new_array(Named { dimensions: component.dimensions + 1, ..component }, 1)
            }
            NewMultiArray(index, lengths) => {
                let array = self.class_at(index)?;
                self.location.require(array.is_array(), "Illegal constant pool index in multianewarray instruction")?;
                let summary = format!("Illegal dimension in multianewarray instruction: {lengths}");
                self.location.require((1..=array.dimensions).contains(&lengths.into()), &summary)?;
                self.new_array(array, lengths)
            }
            ArrayLength => self.pop_array(|_| true).and_then(|_| self.push(Type::Int)),
            Throw => self.pop(Type::Named(Named::THROWABLE)).map(drop),
            CheckCast(index) | InstanceOf(index) => {
                let class = Type::Named(self.class_at(index)?);
                self.pop(Type::OBJECT)?;
                self.push(if let CheckCast(_) = instruction { class } else { Type::Int })
            }
            MonitorEnter | MonitorExit => self.compute(&[Kind::Reference], None),
        }
    }

    fn compute(&mut self, operands: &[Kind], result: Option<Kind>) -> Verdict<C> {
        operands.iter().rev().try_for_each(|&kind| self.pop_kind(kind).map(drop))?;
        result.map_or(Ok(()), |kind| self.push(Type::of_kind(kind)))
    }

    /// What the instruction's constant gave, if it is of a suitable kind.
    pub fn require_constant<T>(&self, index: u16, found: Option<T>) -> Verdict<C, T> {
        found.ok_or_else(|| {
            let is_in_pool = (1..self.file.pool_size()).contains(&index);
            let fault = if is_in_pool { "Illegal type at constant pool entry" } else { "Illegal constant pool index" };
            let summary = format!("{fault} {index} in class {}", descriptor::external_name(self.file.name()));
            self.location.reject(&summary, &format!("Constant pool index {index} is invalid")).into()
        })
    }

    pub fn class_at(&self, index: u16) -> Verdict<C, Named<'a>> {
        self.require_constant(index, Named::of_constant(self.file, self.hierarchy.this, index))
    }

    fn check_ldc(&mut self, index: u16) -> Verdict<C> {
        let class = |name: &'static str| Some(Type::Named(Named::class(name.as_bytes())));
        let value = match self.file.tag(index).filter(|tag| tag.is_loadable()) {
            Some(Tag::String) => class("java/lang/String"),
            Some(Tag::Class) => class("java/lang/Class"),
            Some(Tag::MethodHandle) => class("java/lang/invoke/MethodHandle"),
            Some(Tag::MethodType) => class("java/lang/invoke/MethodType"),
            Some(Tag::Dynamic) => self.file.descriptor_at(index).and_then(Type::of_descriptor),
            Some(_) => Some(Type::of_kind(flow::constant_kind(self.file, index))),
            None => None,
        };
        let is_wide = self.location.opcode() == Some(Opcode::Ldc2W);
        self.push(self.require_constant(index, value.filter(|value| value.second_half().is_some() == is_wide))?)
    }

    fn new_array(&mut self, array: Named<'a>, lengths: u8) -> Verdict<C> {
        (0..lengths).try_for_each(|_| self.pop(Type::Int).map(drop))?;
        self.push(Type::Named(array))
    }

    fn unsuitable(&self, found: Type) -> Failure<C::Error> {
        self.invalid_operand(&format!("Bad type on operand stack in {}", self.location.mnemonic()), found)
    }

    /// Rejects the operand that was popped last, when no one type was expected.
    pub fn invalid_operand(&self, summary: &str, found: Type) -> Failure<C::Error> {
        let reason = format!("Invalid type: {found} (current frame, stack[{}])", self.frame.stack.len());
        self.location.reject(summary, &reason).into()
    }

    /// Pops an array whose components suit, or null.
    fn pop_array(&mut self, suits: impl Fn(BasicType) -> bool) -> Verdict<C, Option<Named<'a>>> {
        match self.pop_kind(Kind::Reference)? {
            Type::Null => Ok(None),
            Type::Named(array) if array.component_type().is_some_and(suits) => Ok(Some(array)),
            found => Err(self.unsuitable(found)),
        }
    }

    /// Gives the type of the array's components.
    fn pop_array_and_index(&mut self, element: BasicType) -> Verdict<C, Type<'a>> {
        self.pop(Type::Int)?;
        let array =
            self.pop_array(|found| found == element || (found, element) == (BasicType::Boolean, BasicType::Byte))?;
        Ok(match element.kind() {
            Some(Kind::Reference) | None => array.and_then(Named::component).map_or(Type::Null, Type::Named),
            Some(kind) => Type::of_kind(kind),
        })
    }

    fn check_shuffle(&mut self, operation: StackOp) -> Verdict<C> {
        use StackOp::*;
        // The slots that move together, from the top down. No value may straddle two groups.
        let groups: &[usize] = match operation {
            Pop | Dup => &[1],
            Pop2 | Dup2 => &[2],
            DupX1 | Swap => &[1, 1],
            DupX2 => &[1, 2],
            Dup2X1 => &[2, 1],
            Dup2X2 => &[2, 2],
        };
        let (mut remaining, order) = operation.shuffle();
        let mut operands = [Type::Top; 4];
        for &size in groups {
            remaining -= size;
            let mut is_suitable: fn(Type<'a>) -> bool = Type::is_narrow;
            if size == 2 {
                let upper = self.pop_slot()?;
                if upper.is_second_half() {
                    is_suitable = |lower| lower.second_half().is_some();
                } else if !upper.is_narrow() {
                    return Err(self.unsuitable(upper));
                }
                operands[remaining + 1] = upper;
            }
            operands[remaining] = self.pop_if(is_suitable, "category1 type")?;
        }
        order.iter().try_for_each(|&position| self.push_slot(operands[position]))
    }

    fn check_switch(&mut self, switch: Switch) -> Verdict<C> {
        let location = self.location;
        let after_opcode = location.bci as usize + 1;
        let padding = &location.bytecode[after_opcode..after_opcode.next_multiple_of(4)];
        let is_padding_legal = self.file.version().major >= 51 || padding.iter().all(|&byte| byte == 0);
        location.require(is_padding_legal, "Nonzero padding byte in lookupswitch or tableswitch")?;
        self.pop(Type::Int)?;
        let keys_ascend = switch.cases().is_sorted_by(|(before, _), (after, _)| before < after);
        location.require(keys_ascend, "Bad lookupswitch instruction")?;
        self.check_jump(switch.default)?;
        switch.cases().try_for_each(|(_, target)| self.check_jump(target))
    }

    fn check_return(&mut self, kind: Option<Kind>) -> Verdict<C> {
        let location = self.location;
        let declared = Type::of_descriptor(descriptor::return_type(location.method.descriptor(self.file)));
        let Some(kind) = kind else {
            location.require(declared.is_none(), "Method expects a return value")?;
            let skips_super = self.frame.is_this_uninitialized && location.method.name(self.file) == b"<init>";
            return Ok(location.require(!skips_super, "Constructor must call super() or this() before return")?);
        };
        let value = self.pop_kind(kind)?;
        let declared = declared.ok_or_else(|| location.reject("Method does not expect a return value", IN_BYTECODE))?;
        if self.hierarchy.is_assignable(value, declared)? {
            return Ok(());
        }
        Err(self.bad_operand("Bad return type", value, format_args!("{declared} (from method signature)")))
    }
}
