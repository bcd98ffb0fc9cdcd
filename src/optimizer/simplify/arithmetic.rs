//! Constant folding and algebra.

use rjvm_classfile::bytecode::CompareOp;
use rjvm_classfile::{BasicType, Kind};

use super::{Editor, Range};
use crate::ir::{Binary, Node, Op, Unary, Value};

macro_rules! integer_operation {
    ($op:expr, $left:expr, $right:expr, $signed:ty, $unsigned:ty) => {{
        let (left, right) = ($left as $signed, $right as $signed);
        i64::from(match $op {
            Binary::Add => left.wrapping_add(right),
            Binary::Sub => left.wrapping_sub(right),
            Binary::Mul => left.wrapping_mul(right),
            Binary::Div | Binary::Rem if right == 0 => return None,
            Binary::Div => left.wrapping_div(right),
            Binary::Rem => left.wrapping_rem(right),
            Binary::Shl => left.wrapping_shl(right as u32),
            Binary::Shr => left.wrapping_shr(right as u32),
            Binary::Ushr => (left as $unsigned).wrapping_shr(right as u32) as $signed,
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::RotateLeft => left.rotate_left(right as u32),
            Binary::Min => left.min(right),
            Binary::Max => left.max(right),
            Binary::MulHigh => ((left as i128 * right as i128) >> 64) as $signed,
            Binary::UnsignedMulHigh => ((left as u64 as u128 * right as u64 as u128) >> 64) as $signed,
        })
    }};
}

macro_rules! floating_operation {
    ($op:expr, $left:expr, $right:expr, $float:ty) => {{
        let (left, right) = (<$float>::from_bits($left as _), <$float>::from_bits($right as _));
        let result = match $op {
            Binary::Add => left + right,
            Binary::Sub => left - right,
            Binary::Mul => left * right,
            Binary::Div => left / right,
            _ => return None,
        };
        // Which NaN comes out is the processor's business.
        (!result.is_nan()).then_some(result.to_bits() as i64)?
    }};
}

fn evaluate(op: Binary, kind: Kind, left: i64, right: i64) -> Option<i64> {
    Some(match kind {
        Kind::Int => integer_operation!(op, left, right, i32, u32),
        Kind::Float => floating_operation!(op, left, right, f32),
        Kind::Double => floating_operation!(op, left, right, f64),
        Kind::Long | Kind::Reference => integer_operation!(op, left, right, i64, u64),
    })
}

/// A floating-point constant's value. Widening a `float` is exact.
pub fn real(kind: Kind, bits: i64) -> f64 {
    if kind == Kind::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn convert(from: Kind, to: Kind, bits: i64) -> i64 {
    match (from.is_integer(), to) {
        (true, Kind::Float) => (bits as f32).to_bits().into(),
        (true, Kind::Double) => (bits as f64).to_bits() as i64,
        (true, _) => bits,
        (false, Kind::Int) => (real(from, bits) as i32).into(),
        (false, Kind::Float) => (real(from, bits) as f32).to_bits().into(),
        (false, Kind::Double) => real(from, bits).to_bits() as i64,
        (false, _) => real(from, bits) as i64,
    }
}

pub fn width(kind: Kind) -> i64 {
    32 * kind.slots() as i64
}

impl Editor<'_> {
    pub(super) fn fold_binary(&mut self, op: Binary, node: &mut Node) -> Option<Value> {
        let kind = node.kind?;
        if op.commutes() && self.graph[node.inputs[0]].op.is_constant() {
            node.inputs.swap(0, 1);
        }
        let (left, right) = (node.inputs[0], node.inputs[1]);
        match (self.graph.bits(left), self.graph.bits(right)) {
            (Some(left), Some(right)) => evaluate(op, kind, left, right).map(|bits| self.graph.constant(kind, bits)),
            _ if !kind.is_integer() => None,
            (_, Some(constant)) => self.fold_with_constant(op, kind, left, constant),
            _ => self.fold_variables(op, kind, left, right),
        }
    }

    /// The operand and the constant of a value that is `operand op constant`.
    pub(super) fn split(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let node = Some(&self.graph[value]).filter(|node| node.op == Op::Binary(op))?;
        Some((node.inputs[0], self.graph.bits(node.inputs[1])?))
    }

    fn fold_with_constant(&mut self, op: Binary, kind: Kind, left: Value, constant: i64) -> Option<Value> {
        use Binary::*;
        if matches!(op, Add | Mul | And | Or | Xor)
            && let Some((inner, first)) = self.split(left, op)
        {
            return Some(self.binary_with(op, inner, evaluate(op, kind, first, constant)?));
        }
        Some(match (op, constant) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => left,
            (Mul | And, 0) | (Rem, 1 | -1) => self.graph.constant(kind, 0),
            (Mul | Div, -1) => self.unary(Unary::Negate, kind, left),
            (Sub, _) => self.binary_with(Add, left, constant.wrapping_neg()),
            (Mul, 2..) if constant.count_ones() == 1 => self.binary_with(Shl, left, constant.trailing_zeros().into()),
            (Div | Rem, _) => self.divide(op, left, constant)?,
            _ if op.is_shift() && constant != constant & (width(kind) - 1) => {
                self.binary_with(op, left, constant & (width(kind) - 1))
            }
            (And, 1..)
                if constant & constant.wrapping_add(1) == 0 && Range::new(0, constant).covers(self.range(left)) =>
            {
                left
            }
            (Min, _) if self.range(left).high <= constant => left,
            (Max, _) if self.range(left).low >= constant => left,
            _ => return None,
        })
    }

    fn fold_variables(&mut self, op: Binary, kind: Kind, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        match op {
            And | Or | Min | Max if left == right => Some(left),
            Sub | Xor if left == right => Some(self.graph.constant(kind, 0)),
            Sub if self.graph.bits(left) == Some(0) => Some(self.unary(Unary::Negate, kind, right)),
            Sub if self.graph[left].op == Op::Binary(Add) => {
                let position = self.graph[left].inputs.iter().position(|&term| term == right)?;
                Some(self.graph[left].inputs[1 - position])
            }
            Or | Xor | Add => {
                let halves = |high, low| self.split(high, Shl).zip(self.split(low, Ushr));
                let ((value, up), (same, down)) = halves(left, right).or_else(|| halves(right, left))?;
                (value == same && up + down == width(kind)).then(|| self.binary_with(RotateLeft, value, up))
            }
            _ if op.is_shift() => {
                let (distance, mask) = self.split(right, And)?;
                (!mask & (width(kind) - 1) == 0).then(|| self.binary(op, left, distance))
            }
            _ => None,
        }
    }

    pub(super) fn fold_unary(&mut self, op: Unary, node: &mut Node) -> Option<Value> {
        let (input, kind) = (node.inputs[0], node.kind?);
        let from = self.graph.kind(input);
        if let Some(bits) = self.graph.bits(input) {
            let unsigned = bits as u64 & u64::MAX >> (64 - width(from));
            let result = match op {
                Unary::Negate if kind.is_integer() => bits.wrapping_neg(),
                Unary::Negate => bits ^ 1 << (width(kind) - 1),
                Unary::Abs if kind.is_integer() => bits.wrapping_abs(),
                Unary::Convert => convert(from, kind, bits),
                Unary::Narrow(BasicType::Byte) => (bits as i8).into(),
                Unary::Narrow(BasicType::Char) => (bits as u16).into(),
                Unary::Narrow(_) => (bits as i16).into(),
                Unary::Reinterpret => unsigned as i64,
                Unary::LeadingZeros => i64::from(unsigned.leading_zeros()) - (64 - width(from)),
                Unary::TrailingZeros => width(from).min(bits.trailing_zeros().into()),
                Unary::BitCount => unsigned.count_ones().into(),
                _ => return None,
            };
            return Some(self.graph.constant(kind, result));
        }
        let inner = &self.graph[input];
        let undone =
            (inner.op == Op::Unary(op)).then(|| inner.inputs[0]).filter(|&first| self.graph.kind(first) == kind);
        match op {
            Unary::Convert | Unary::Reinterpret if from == kind => Some(input),
            Unary::Convert if (from, kind) == (Kind::Long, Kind::Int) => undone,
            Unary::Reinterpret if width(from) >= width(kind) => undone,
            Unary::Negate | Unary::ReverseBytes => undone,
            Unary::Narrow(element) => Range::of(element).covers(self.range(input)).then_some(input),
            Unary::Abs if kind.is_integer() => (self.range(input).low >= 0).then_some(input),
            _ => None,
        }
    }

    pub(super) fn fold_compare(&mut self, op: CompareOp, node: &Node) -> Option<Value> {
        let (left, right) = (self.graph.bits(node.inputs[0])?, self.graph.bits(node.inputs[1])?);
        let order = match op {
            CompareOp::Long => left.cmp(&right),
            _ => real(op.kind(), left).partial_cmp(&real(op.kind(), right))?,
        };
        Some(self.graph.int(order as i32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_fold_as_in_java() {
        assert_eq!(evaluate(Binary::Div, Kind::Int, i32::MIN.into(), -1), Some(i32::MIN.into()));
        assert_eq!(evaluate(Binary::Ushr, Kind::Int, -1, 33), Some(i32::MAX.into()));
        assert_eq!(evaluate(Binary::Rem, Kind::Long, 1, 0), None);
    }

    #[test]
    fn conversions_saturate() {
        assert_eq!(convert(Kind::Double, Kind::Int, 1e30_f64.to_bits() as i64), i32::MAX.into());
        assert_eq!(convert(Kind::Float, Kind::Long, f32::NAN.to_bits().into()), 0);
    }
}
