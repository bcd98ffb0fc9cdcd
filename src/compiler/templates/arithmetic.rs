//! Arithmetic and conversions.

use rjvm_classfile::Kind;
use rjvm_classfile::bytecode::BinaryOp;

use super::{NO_DETAILS, Place, Templates, Tier};
use crate::abi::{Fault, ThreadPointer, ValueType};
use crate::masm::{Condition, FloatOp, FloatUnaryOp, IntOp, Operand, RESULT, Size, UnaryOp, Width};

extern "C" fn float_remainder(_: ThreadPointer, dividend: u32, divisor: u32) -> u64 {
    (f32::from_bits(dividend) % f32::from_bits(divisor)).to_bits().into()
}

extern "C" fn double_remainder(_: ThreadPointer, dividend: u64, divisor: u64) -> u64 {
    let (dividend, divisor) = (f64::from_bits(dividend), f64::from_bits(divisor));
    // Whole numbers are the usual case, and the general routine takes a step for each bit of the quotient.
    let whole = |number: f64| Some(number as i64).filter(|&whole| whole as f64 == number && whole != i64::MAX);
    let exact = whole(dividend).zip(whole(divisor)).and_then(|(dividend, divisor)| dividend.checked_rem(divisor));
    exact.map_or_else(|| dividend % divisor, |remainder| (remainder as f64).copysign(dividend)).to_bits()
}

/// The C function that takes a thread and the bits of two floating-point numbers, and gives those of their remainder.
pub fn remainder_function(kind: Kind) -> *const () {
    if kind == Kind::Float { float_remainder as *const () } else { double_remainder as *const () }
}

impl<'a, T: Tier<'a>> Templates<'a, T> {
    pub(super) fn binary(&mut self, operation: BinaryOp, kind: Kind) {
        if kind.is_floating() {
            return self.float_binary(operation, kind);
        }
        let op = match operation {
            BinaryOp::Div | BinaryOp::Rem => return self.divide(kind, operation == BinaryOp::Rem),
            BinaryOp::Add => IntOp::Add,
            BinaryOp::Sub => IntOp::Sub,
            BinaryOp::Mul => IntOp::Mul,
            BinaryOp::Shl => IntOp::ShiftLeft,
            BinaryOp::Shr => IntOp::ShiftRight,
            BinaryOp::Ushr => IntOp::ShiftRightUnsigned,
            BinaryOp::And => IntOp::And,
            BinaryOp::Or => IntOp::Or,
            BinaryOp::Xor => IntOp::Xor,
        };
        let right = self.pop_operand(if operation.is_shift() { 1 } else { kind.slots() });
        let left = self.pop(kind.slots());
        self.masm.binary(op, Width::of(kind), left, right);
        self.push(Place::Reg(left), kind.slots());
    }

    fn divide(&mut self, kind: Kind, remainder: bool) {
        let (slots, width) = (kind.slots(), Width::of(kind));
        let may_be_zero = !matches!(self.state.stack.place(self.depth() - slots), Place::Constant(value) if value != 0);
        let (divisor, dividend) = (self.pop(slots), self.pop(slots));
        if may_be_zero {
            let is_zero = self.fault(Fault::DivisionByZero, NO_DETAILS);
            self.masm.branch(Condition::Equal, width.size(), divisor, 0, is_zero);
        }
        self.masm.divide(width, dividend, divisor, remainder);
        self.push(Place::Reg(dividend), slots);
    }

    fn float_binary(&mut self, operation: BinaryOp, kind: Kind) {
        let op = match operation {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Sub => FloatOp::Sub,
            BinaryOp::Mul => FloatOp::Mul,
            BinaryOp::Div => FloatOp::Div,
            _ => return self.float_remainder(kind),
        };
        let (right, left) = (self.pop_float(kind.slots()), self.pop_float(kind.slots()));
        self.masm.float_binary(op, Width::of(kind), left, right);
        self.push(Place::Float(left), kind.slots());
    }

    fn float_remainder(&mut self, kind: Kind) {
        let (divisor, dividend) = (self.pop_operand(kind.slots()), self.pop_operand(kind.slots()));
        self.flush();
        self.masm.pass(&[dividend, divisor]);
        self.masm.call_c(Operand::from(remainder_function(kind).addr()));
        self.push(Place::Reg(RESULT), kind.slots());
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        let place = if kind.is_floating() {
            let value = self.pop_float(kind.slots());
            self.masm.float_unary(FloatUnaryOp::Negate, Width::of(kind), value);
            Place::Float(value)
        } else {
            let value = self.pop(kind.slots());
            self.masm.unary(UnaryOp::Negate, Width::of(kind), value);
            Place::Reg(value)
        };
        self.push(place, kind.slots());
    }

    pub(super) fn convert(&mut self, from: Kind, to: ValueType) {
        let (slots, width) = (from.slots(), Size::of(to).width());
        let place = match (from.is_floating(), matches!(to, ValueType::Float | ValueType::Double)) {
            (false, false) => {
                Place::Reg(self.pop_extended(slots, if to == ValueType::Long { Size::I32 } else { Size::of(to) }))
            }
            (false, true) => {
                let (value, result) = (self.pop(slots), self.float_temp());
                self.masm.int_to_float((width, result), (Width::of(from), value));
                Place::Float(result)
            }
            (true, false) => {
                let (value, result) = (self.pop_float(slots), self.temp());
                self.masm.float_to_int((width, result), (Width::of(from), value));
                Place::Reg(result)
            }
            (true, true) => {
                let value = self.pop_float(slots);
                self.masm.float_unary(FloatUnaryOp::Resize, width, value);
                Place::Float(value)
            }
        };
        self.push(place, to.slots());
    }
}
