//! Instructions in normal form. Branch targets are absolute; a `u16` is a local's slot or a pool index.

use super::Bci;
use crate::{BasicType, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// A shift's right operand is an `int`, whatever its left one is.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    pub(super) const ALL: [Condition; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Ge, Self::Gt, Self::Le];

    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// A comparison that gives -1, 0 or 1. With a NaN, the `L` forms give -1 and the `G` forms 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Long,
    FloatL,
    FloatG,
    DoubleL,
    DoubleG,
}

impl CompareOp {
    pub fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::FloatL | Self::FloatG => Kind::Float,
            Self::DoubleL | Self::DoubleG => Kind::Double,
        }
    }
}

/// An instruction that rearranges stack slots without regard to their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackOp {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl StackOp {
    /// How many slots are popped, and which of them are then pushed, counting from the deepest.
    pub const fn shuffle(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    pub fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// A `tableswitch` or a `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    pub default: Bci,
    /// The first key of a `tableswitch`, whose keys are consecutive.
    pub low: Option<i32>,
    pub(super) bci: Bci,
    pub(super) words: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    /// Keys with their targets; in verified code, by ascending key.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, Bci)> + DoubleEndedIterator + Clone + 'a {
        let row_length = if self.low.is_some() { 1 } else { 2 };
        self.words.chunks_exact(row_length).enumerate().map(move |(position, row)| {
            let key = self.low.map_or(i32::from_be_bytes(row[0]), |low| low.wrapping_add(position as i32));
            (key, self.bci.wrapping_add_signed(i32::from_be_bytes(row[row_length - 1])))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    NullConst,
    IntConst(i32),
    LongConst(i64),
    FloatConst(f32),
    DoubleConst(f64),
    /// `ldc`, `ldc_w` and `ldc2_w`.
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    /// `Byte` stands for arrays of `boolean` too.
    ArrayLoad(BasicType),
    ArrayStore(BasicType),
    Stack(StackOp),
    Binary(BinaryOp, Kind),
    Negate(Kind),
    /// From, to.
    Convert(Kind, BasicType),
    Compare(CompareOp),
    /// Compares an `int` with zero.
    If(Condition, Bci),
    /// Compares two `int`s.
    IfCompare(Condition, Bci),
    /// Compares two references; the condition is `Eq` or `Ne`.
    IfSame(Condition, Bci),
    /// Compares a reference with null; the condition is `Eq` or `Ne`.
    IfNull(Condition, Bci),
    Goto(Bci),
    Jsr(Bci),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    NewPrimitiveArray(BasicType),
    /// The index is the element's class.
    NewObjectArray(u16),
    /// The array's class, and how many dimensions are on the stack.
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl<'a> Instruction<'a> {
    /// Whether the next instruction can run straight after this one. After a `jsr` it cannot.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Jsr(_) | Ret(_) | Switch(_) | Return(_) | Throw)
    }

    /// Calls `visit` with each bci that the instruction can jump to, a switch's default first.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(Bci)) {
        use Instruction::*;
        match *self {
            If(_, target) | IfCompare(_, target) | IfSame(_, target) | IfNull(_, target) => visit(target),
            Goto(target) | Jsr(target) => visit(target),
            Switch(switch) => {
                visit(switch.default);
                switch.cases().for_each(|(_, target)| visit(target));
            }
            _ => {}
        }
    }
}
