//! Arithmetic and conversions. The macro assembler's operations overwrite their left operand.

use rjvm_classfile::Kind;
use rjvm_compiler::masm::{Condition, FloatOp, FloatUnaryOp, IntOp, Operand, SCRATCH, Size, UnaryOp, Width};

use super::{Emitter, target};
use crate::allocate::Placed;
use crate::ir::{Binary, Unary};

/// The macro assembler's name for an operation, if it has one.
pub(super) fn plain_operation(op: Binary) -> Option<IntOp> {
    Some(match op {
        Binary::Add => IntOp::Add,
        Binary::Sub => IntOp::Sub,
        Binary::Mul => IntOp::Mul,
        Binary::Shl => IntOp::ShiftLeft,
        Binary::Shr => IntOp::ShiftRight,
        Binary::Ushr => IntOp::ShiftRightUnsigned,
        Binary::And => IntOp::And,
        Binary::Or => IntOp::Or,
        Binary::Xor => IntOp::Xor,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn binary(&mut self, op: Binary, placed: &Placed) {
        let (result, width) = (placed.result(), Width::of(self.graph.kind(placed.value)));
        let is_overwritten = |position: usize| placed.operand(position) == result.into();
        let left = usize::from(op.commutes() && is_overwritten(1));
        let mut right = placed.operand(1 - left);
        if let (Binary::And, Operand::Reg(base), Operand::Constant(mask @ (0xff | 0xffff | 0xffff_ffff))) =
            (op, placed.operand(left), right)
        {
            return self.masm.load([Size::U8, Size::U16, Size::U32][mask.count_ones() as usize / 16], result, base);
        }
        if let Operand::Reg(base) = placed.operand(left)
            && base != result
            && target::three_operands(&mut self.masm, op, width, result, base, right)
        {
            return;
        }
        if right == result.into() && !is_overwritten(left) {
            self.masm.mov(SCRATCH, right);
            right = SCRATCH.into();
        }
        self.fetch(placed, left, result);
        let other = || placed.general(1 - left);
        let masm = &mut self.masm;
        match op {
            Binary::Div | Binary::Rem => masm.divide(width, result, other(), op == Binary::Rem),
            Binary::MulHigh | Binary::UnsignedMulHigh => masm.multiply_high(result, other(), op == Binary::MulHigh),
            Binary::RotateLeft => target::rotate_left(masm, width, result, right),
            Binary::Min => masm.move_if(Condition::Greater, width, (result, right), result, other()),
            Binary::Max => masm.move_if(Condition::Less, width, (result, right), result, other()),
            _ => masm.binary(plain_operation(op).expect("the others are plain"), width, result, right),
        }
    }

    pub(super) fn float_binary(&mut self, op: Binary, placed: &Placed) {
        let op = match op {
            Binary::Add => FloatOp::Add,
            Binary::Sub => FloatOp::Sub,
            Binary::Mul => FloatOp::Mul,
            Binary::Div => FloatOp::Div,
            _ => unreachable!("{op:?} is for integers"),
        };
        let width = Width::of(self.graph.kind(placed.value));
        self.masm.float_binary_into(op, width, placed.float_result(), placed.float(0), placed.float(1));
    }

    pub(super) fn fused_multiply_add(&mut self, placed: &Placed) {
        self.fetch(placed, 2, placed.result());
        self.masm.fused_multiply_add(
            Width::of(self.graph.kind(placed.value)),
            placed.float_result(),
            placed.float(0),
            placed.float(1),
        );
    }

    pub(super) fn unary(&mut self, op: Unary, placed: &Placed) {
        let (from, to, result) = (self.input_kind(placed, 0), self.graph.kind(placed.value), placed.result());
        let in_place = match (op, from.is_floating(), to.is_floating()) {
            (Unary::Narrow(element), ..) => return self.masm.load(Size::of(element.into()), result, placed.operand(0)),
            (Unary::Convert, false, false) => {
                return self.masm.load(if to == Kind::Long { Size::I32 } else { Size::U32 }, result, placed.operand(0));
            }
            (Unary::Convert, false, true) => {
                return self
                    .masm
                    .int_to_float((Width::of(to), placed.float_result()), (Width::of(from), placed.general(0)));
            }
            (Unary::Convert, true, false) => {
                return self.masm.float_to_int((Width::of(to), result), (Width::of(from), placed.float(0)));
            }
            (Unary::Reinterpret, false, false) if to == Kind::Int => {
                return self.masm.load(Size::U32, result, placed.operand(0));
            }
            (_, is_float, _) => {
                self.fetch(placed, 0, result);
                is_float
            }
        };
        match op {
            Unary::Reinterpret if to == Kind::Int => self.masm.load(Size::U32, result, result),
            Unary::Reinterpret => {}
            _ if in_place => self.float_in_place(op, Width::of(to), placed),
            Unary::Abs => {
                self.masm.unary(UnaryOp::Negate, Width::of(to), result);
                self.masm.move_if(
                    Condition::Less,
                    Width::of(to),
                    (result, Operand::Constant(0)),
                    result,
                    placed.general(0),
                );
            }
            Unary::LeadingZeros => self.masm.unary(UnaryOp::LeadingZeros, Width::of(from), result),
            Unary::TrailingZeros => self.masm.unary(UnaryOp::TrailingZeros, Width::of(from), result),
            Unary::BitCount => self.masm.unary(UnaryOp::CountOnes, Width::of(from), result),
            Unary::ReverseBytes => self.masm.unary(UnaryOp::ReverseBytes, Width::of(from), result),
            _ => self.masm.unary(UnaryOp::Negate, Width::of(from), result),
        }
    }

    fn float_in_place(&mut self, op: Unary, width: Width, placed: &Placed) {
        let op = match op {
            Unary::Abs => return target::float_abs(&mut self.masm, width, placed.float_result()),
            Unary::Convert => FloatUnaryOp::Resize,
            Unary::Sqrt => FloatUnaryOp::SquareRoot,
            Unary::Floor => FloatUnaryOp::Floor,
            Unary::Ceil => FloatUnaryOp::Ceiling,
            Unary::Rint => FloatUnaryOp::RoundToEven,
            _ => FloatUnaryOp::Negate,
        };
        self.masm.float_unary(op, width, placed.float_result());
    }
}
