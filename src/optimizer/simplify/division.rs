//! Division by a constant, as multiplication by its reciprocal (Granlund and Montgomery, 1994).

use rjvm_classfile::Kind;

use super::Editor;
use super::arithmetic::width;
use crate::ir::{Binary, Unary, Value};

/// The factor and the shift such that `x * factor >> shift` is `x / divisor` rounded down, or one less for a
/// negative multiple. The factor has `width` bits without a sign. The divisor is no power of two.
fn reciprocal(divisor: u64, width: i64) -> (u64, i64) {
    let shift = width + i64::from(divisor.ilog2());
    (((1_u128 << shift) / u128::from(divisor) + 1) as u64, shift)
}

impl Editor<'_> {
    pub(super) fn divide(&mut self, op: Binary, dividend: Value, divisor: i64) -> Option<Value> {
        let kind = self.graph.kind(dividend);
        let (magnitude, width) = (divisor.unsigned_abs(), width(kind));
        if magnitude == 0 || magnitude >> (width - 1) != 0 {
            return None;
        }
        let is_natural = self.range(dividend).low >= 0;
        if op == Binary::Rem && is_natural && magnitude.is_power_of_two() {
            return Some(self.binary_with(Binary::And, dividend, magnitude as i64 - 1));
        }
        let sign =
            if is_natural { self.graph.constant(kind, 0) } else { self.binary_with(Binary::Shr, dividend, width - 1) };
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.binary_with(Binary::And, sign, magnitude as i64 - 1);
            let biased = self.binary(Binary::Add, dividend, bias);
            self.binary_with(Binary::Shr, biased, magnitude.ilog2().into())
        } else {
            let floor = self.scale(dividend, reciprocal(magnitude, width));
            self.binary(Binary::Sub, floor, sign)
        };
        if op == Binary::Div {
            return Some(if divisor < 0 { self.unary(Unary::Negate, kind, quotient) } else { quotient });
        }
        let multiple = self.binary_with(Binary::Mul, quotient, magnitude as i64);
        let remainder = self.binary(Binary::Sub, dividend, multiple);
        let largest = magnitude as i64 - 1;
        self.bound(remainder, super::Range::new(if is_natural { 0 } else { -largest }, largest));
        Some(remainder)
    }

    fn scale(&mut self, value: Value, (factor, shift): (u64, i64)) -> Value {
        if self.graph.kind(value) == Kind::Int {
            let wide = self.convert(value, Kind::Long);
            let product = self.binary_with(Binary::Mul, wide, factor as i64);
            let shifted = self.binary_with(Binary::Shr, product, shift);
            return self.convert(shifted, Kind::Int);
        }
        // Read with a sign, the factor is 2^64 too small, which adding the value makes up for.
        let high = self.binary_with(Binary::MulHigh, value, factor as i64);
        let corrected = self.binary(Binary::Add, high, value);
        self.binary_with(Binary::Shr, corrected, shift - 64)
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_are_exact_at_the_extremes() {
        for width in [32, 64] {
            let largest = i64::MAX >> (64 - width);
            for divisor in [3, 5, 7, 10, 641, 1_000_000_007, largest / 3, largest - 1, largest] {
                let (factor, shift) = reciprocal(divisor as u64, width);
                let last = largest / divisor * divisor;
                for value in [0, 1, -1, divisor, -divisor, divisor - 1, last, last - 1, -last, largest, -largest - 1] {
                    let floor = (i128::from(value) * i128::from(factor)) >> shift;
                    assert_eq!(floor as i64 + i64::from(value < 0), value / divisor, "{value} / {divisor}");
                }
            }
        }
    }
}
