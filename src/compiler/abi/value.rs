//! The types of values, numbered densely so that they can pick among the interpreter's templates.

use rjvm_classfile::BasicType;

/// The type of a field, a constant, an array element or a result.
#[repr(u8)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueType {
    #[default]
    Void,
    Reference,
    Int,
    Float,
    Long,
    Double,
    Boolean,
    Byte,
    Char,
    Short,
}

impl ValueType {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 10] = {
        use ValueType::*;
        [Void, Reference, Int, Float, Long, Double, Boolean, Byte, Char, Short]
    };

    /// How many operand stack slots a value takes.
    pub fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }
}

impl From<BasicType> for ValueType {
    fn from(basic: BasicType) -> Self {
        match basic {
            BasicType::Boolean => Self::Boolean,
            BasicType::Byte => Self::Byte,
            BasicType::Char => Self::Char,
            BasicType::Short => Self::Short,
            BasicType::Int => Self::Int,
            BasicType::Long => Self::Long,
            BasicType::Float => Self::Float,
            BasicType::Double => Self::Double,
            BasicType::Void => Self::Void,
            _ => Self::Reference,
        }
    }
}

impl From<ValueType> for BasicType {
    fn from(value_type: ValueType) -> Self {
        use BasicType::*;
        [Void, Reference, Int, Float, Long, Double, Boolean, Byte, Char, Short][value_type as usize]
    }
}
