//! The vocabulary of the macro assembler, common to all targets.

use rjvm_classfile::Kind;

use crate::abi::{ClassFlags, ValueType};

/// A general register, by its number in the target's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u8);

/// A floating-point register, by its number in the target's encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatReg(pub u8);

impl From<Reg> for u8 {
    fn from(register: Reg) -> u8 {
        register.0
    }
}

impl From<FloatReg> for u8 {
    fn from(register: FloatReg) -> u8 {
        register.0
    }
}

impl Reg {
    /// The memory at an offset from this register.
    pub fn at(self, offset: impl TryInto<i32>) -> Address {
        Address { base: self, index: None, offset: offset.try_into().ok().expect("an offset fits 32 bits") }
    }
}

/// `base + (index << shift) + offset`. All 64 bits of the index count, and the shift is at most 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Address {
    pub fn indexed(self, index: Reg, shift: u8) -> Self {
        Self { index: Some((index, shift)), ..self }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn uses(self, register: Reg) -> bool {
        self.base == register || self.index.is_some_and(|(index, _)| index == register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Constant(i64),
    Memory(Address),
}

macro_rules! operand_from {
    ($($type:ty => $variant:ident $(as $cast:ty)?),*) => {$(
        impl From<$type> for Operand {
            fn from(value: $type) -> Self {
                Self::$variant(value $(as $cast)?)
            }
        }
    )*};
}

operand_from!(Reg => Reg, Address => Memory, i64 => Constant, i32 => Constant as i64, u32 => Constant as i64);
operand_from!(usize => Constant as i64);

impl From<ClassFlags> for Operand {
    fn from(flags: ClassFlags) -> Self {
        Self::Constant(flags.bits().into())
    }
}

/// The width of an integer or floating-point operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    W32,
    W64,
}

impl Width {
    pub fn of(kind: Kind) -> Self {
        if matches!(kind, Kind::Int | Kind::Float) { Self::W32 } else { Self::W64 }
    }

    pub fn bits(self) -> u8 {
        match self {
            Self::W32 => 32,
            Self::W64 => 64,
        }
    }

    pub fn size(self) -> Size {
        match self {
            Self::W32 => Size::U32,
            Self::W64 => Size::Word,
        }
    }
}

/// The size of a value in memory, and how a load extends it: `I8` and `I16` to 32 bits, the others to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    Word,
}

impl Size {
    pub fn of(value: ValueType) -> Self {
        match value {
            ValueType::Boolean => Self::U8,
            ValueType::Byte => Self::I8,
            ValueType::Char => Self::U16,
            ValueType::Short => Self::I16,
            ValueType::Int | ValueType::Float => Self::U32,
            ValueType::Long | ValueType::Double | ValueType::Reference | ValueType::Void => Self::Word,
        }
    }

    /// Log2 of the size in bytes.
    pub fn shift(self) -> u8 {
        match self {
            Self::I8 | Self::U8 => 0,
            Self::I16 | Self::U16 => 1,
            Self::I32 | Self::U32 => 2,
            Self::Word => 3,
        }
    }

    /// What a register holds once it has loaded the low bits of `value`.
    pub fn extended(self, value: i64) -> i64 {
        match self {
            Self::I8 => i64::from(value as i8 as u32),
            Self::U8 => i64::from(value as u8),
            Self::I16 => i64::from(value as i16 as u32),
            Self::U16 => i64::from(value as u16),
            Self::I32 => i64::from(value as i32),
            Self::U32 => i64::from(value as u32),
            Self::Word => value,
        }
    }

    /// The width of the operations on such a value.
    pub fn width(self) -> Width {
        if self == Self::Word { Width::W64 } else { Width::W32 }
    }
}

/// `Below` and `Above` are unsigned. Each even condition is followed by its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    Below,
    AboveOrEqual,
    Above,
    BelowOrEqual,
    /// The operands have no set bit in common.
    Disjoint,
    Overlapping,
}

impl Condition {
    const OPPOSITES: [[Self; 2]; 6] = [
        [Self::Equal, Self::NotEqual],
        [Self::Less, Self::GreaterOrEqual],
        [Self::Greater, Self::LessOrEqual],
        [Self::Below, Self::AboveOrEqual],
        [Self::Above, Self::BelowOrEqual],
        [Self::Disjoint, Self::Overlapping],
    ];

    pub fn negated(self) -> Self {
        Self::OPPOSITES.as_flattened()[self as usize ^ 1]
    }

    /// This condition if `holds`, and otherwise its negation.
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { self.negated() }
    }
}

impl From<rjvm_classfile::bytecode::Condition> for Condition {
    fn from(condition: rjvm_classfile::bytecode::Condition) -> Self {
        Self::OPPOSITES.as_flattened()[condition as usize]
    }
}

/// Shifts take their distance modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    ReverseBytes,
    /// This and the next two need [`Feature::BitCounts`].
    CountOnes,
    LeadingZeros,
    TrailingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatUnaryOp {
    Negate,
    SquareRoot,
    /// From the other width to this one.
    Resize,
    /// This and the next two need [`Feature::Rounding`].
    Floor,
    Ceiling,
    RoundToEven,
}

/// Which earlier accesses stay before which later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    /// Loads, before everything.
    Acquire,
    /// Everything, before stores.
    Release,
    StoreStore,
    Full,
}

/// Operations that not every processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    BitCounts,
    FusedMultiplyAdd,
    Rounding,
}
