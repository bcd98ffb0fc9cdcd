//! What an instruction takes from the operand stack, and what it leaves there.

use crate::bytecode::StackOp;
use crate::{BasicType, ClassFile, Instruction, Kind, Tag, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackEffect {
    /// Pops so many slots, then pushes a value or none.
    Replace(usize, Option<Kind>),
    Shuffle(StackOp),
}

/// The kind of value that `ldc` pushes for a loadable constant.
pub fn constant_kind(file: &ClassFile, index: u16) -> Kind {
    match file.tag(index) {
        Some(Tag::Integer) => Kind::Int,
        Some(Tag::Float) => Kind::Float,
        Some(Tag::Long) => Kind::Long,
        Some(Tag::Double) => Kind::Double,
        _ => file.descriptor_at(index).and_then(|found| BasicType::of(found).kind()).unwrap_or(Kind::Reference),
    }
}

impl StackEffect {
    /// The address that `jsr` pushes counts as a reference.
    pub fn of(file: &ClassFile, instruction: &Instruction) -> Self {
        use Instruction::*;
        let descriptor_at = |index| file.descriptor_at(index).unwrap_or_default();
        let field = |index| BasicType::of(descriptor_at(index));
        let (int, reference) = (Some(Kind::Int), Some(Kind::Reference));
        let (popped, pushed) = match *instruction {
            Stack(operation) => return StackEffect::Shuffle(operation),
            Nop | Increment(..) | Goto(_) | Ret(_) => (0, None),
            NullConst | New(_) | Jsr(_) => (0, reference),
            IntConst(_) => (0, int),
            LongConst(_) => (0, Some(Kind::Long)),
            FloatConst(_) => (0, Some(Kind::Float)),
            DoubleConst(_) => (0, Some(Kind::Double)),
            Ldc(index) => (0, Some(constant_kind(file, index))),
            Load(kind, _) => (0, Some(kind)),
            Store(kind, _) => (kind.slots(), None),
            ArrayLoad(element) => (2, element.kind()),
            ArrayStore(element) => (2 + element.slots(), None),
            Binary(operation, kind) if operation.is_shift() => (kind.slots() + 1, Some(kind)),
            Binary(_, kind) => (2 * kind.slots(), Some(kind)),
            Negate(kind) => (kind.slots(), Some(kind)),
            Convert(from, to) => (from.slots(), to.kind()),
            Compare(operation) => (2 * operation.kind().slots(), int),
            If(..) | IfNull(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, None),
            IfCompare(..) | IfSame(..) => (2, None),
            Return(kind) => (kind.map_or(0, Kind::slots), None),
            GetStatic(index) => (0, field(index).kind()),
            PutStatic(index) => (field(index).slots(), None),
            GetField(index) => (1, field(index).kind()),
            PutField(index) => (1 + field(index).slots(), None),
            Invoke(kind, index) => {
                let mut parameters = descriptor::parameters(descriptor_at(index));
                let slots: usize = parameters.by_ref().map(|parameter| BasicType::of(parameter).slots()).sum();
                (slots + usize::from(kind.has_receiver()), BasicType::of(parameters.return_type()).kind())
            }
            NewPrimitiveArray(_) | NewObjectArray(_) | CheckCast(_) => (1, reference),
            NewMultiArray(_, dimensions) => (dimensions.into(), reference),
            ArrayLength | InstanceOf(_) => (1, int),
        };
        StackEffect::Replace(popped, pushed)
    }

    /// The slots popped, and the slots pushed.
    pub fn slots(self) -> (usize, usize) {
        match self {
            StackEffect::Replace(popped, pushed) => (popped, pushed.map_or(0, Kind::slots)),
            StackEffect::Shuffle(operation) => (operation.shuffle().0, operation.shuffle().1.len()),
        }
    }
}
