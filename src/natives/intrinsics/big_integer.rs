//! Products of `BigInteger` magnitudes.
//!
//! Java keeps 32-bit digits, the most significant first. They are copied out as 64-bit limbs, the least significant
//! first, and multiplied column by column, which keeps the running sum in registers. Long products run off the heap,
//! with the thread blocked.

use std::iter::zip;

use rjvm_runtime::{Arguments, JavaResult, Thread, Value};
use smallvec::SmallVec;

use super::call::{BuiltinCall, Call, Ints, Outcome};
use crate::slices::SLICE_BYTES;

type Limbs = SmallVec<[u64; 64]>;

/// The most limb products for which a pause is kept waiting.
const UNBLOCKED_PRODUCTS: usize = 8192;

/// A sum of products.
#[derive(Clone, Copy, Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add(&mut self, value: u128) {
        let (low, carry) = self.low.overflowing_add(value);
        *self = Column { low, high: self.high + u64::from(carry) };
    }

    /// Adds `a[i] * b[j]` for all `i + j == index`.
    #[inline(always)]
    fn add_products(&mut self, a: &[u64], b: &[u64], index: usize) {
        let (first, end) = ((index + 1).saturating_sub(b.len()), a.len().min(index + 1));
        if first < end {
            let pairs = zip(&a[first..end], b[index + 1 - end..=index - first].iter().rev());
            pairs.for_each(|(&a, &b)| self.add(u128::from(a) * u128::from(b)));
        }
    }

    /// Like [`add_products`](Self::add_products) of `a` and `a`, where each product but one occurs twice.
    #[inline(always)]
    fn add_square(&mut self, a: &[u64], index: usize) {
        let mut half = Column::default();
        half.add_products(&a[..a.len().min(index.div_ceil(2))], a, index);
        self.add(half.low << 1);
        self.high += half.high << 1 | (half.low >> 127) as u64;
        if let (0, Some(&middle)) = (index % 2, a.get(index / 2)) {
            self.add(u128::from(middle) * u128::from(middle));
        }
    }

    /// Takes the lowest limb, and leaves the carry into the next column.
    #[inline(always)]
    fn shift(&mut self) -> u64 {
        let limb = self.low as u64;
        *self = Column { low: self.low >> 64 | u128::from(self.high) << 64, high: 0 };
        limb
    }
}

/// The number whose columns `add_column` supplies.
fn sum_columns(length: usize, add_column: impl Fn(&mut Column, usize)) -> Limbs {
    let (mut result, mut column) = (Limbs::from_elem(0, length), Column::default());
    for (index, limb) in result.iter_mut().enumerate() {
        add_column(&mut column, index);
        *limb = column.shift();
    }
    result
}

/// That number divided by the limbs' range, modulo `modulus`. `inverse` is minus the inverse of the modulus's lowest limb.
fn montgomery(modulus: &[u64], inverse: u64, add_column: impl Fn(&mut Column, usize)) -> Limbs {
    let length = modulus.len();
    let (mut multiple, mut result) = (Limbs::from_elem(0, length), Limbs::from_elem(0, length));
    let (multiple, mut column) = (&mut multiple[..], Column::default());
    for index in 0..length {
        add_column(&mut column, index);
        column.add_products(&multiple[..index], modulus, index);
        multiple[index] = (column.low as u64).wrapping_mul(inverse);
        column.add(u128::from(multiple[index]) * u128::from(modulus[0]));
        column.shift();
    }
    for (index, limb) in zip(length.., &mut result) {
        add_column(&mut column, index);
        column.add_products(multiple, modulus, index);
        *limb = column.shift();
    }
    let mut overflow = column.shift();
    while overflow != 0 || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        zip(&mut result, modulus).for_each(|(limb, &other)| (*limb, borrow) = limb.borrowing_sub(other, borrow));
        overflow -= u64::from(borrow);
    }
    result
}

/// Reads the first `digits` of an `int[]`.
fn read(call: &mut BuiltinCall, slot: usize, digits: usize) -> Outcome<Limbs> {
    let mut limbs = Limbs::with_capacity(digits.div_ceil(2));
    call.each_part(SLICE_BYTES / 4, digits, |call, part| {
        let (odd, pairs) = call.items::<Ints>(slot, 0, &(digits - part.end..digits - part.start))?.as_rchunks();
        limbs.extend(pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low)));
        limbs.extend(odd.first().map(|&low| low.into()));
        Ok(())
    })?;
    Ok(limbs)
}

/// Writes the first `digits` of an `int[]`.
fn write(call: &mut BuiltinCall, slot: usize, digits: usize, limbs: &[u64]) -> Outcome<()> {
    call.each_part(SLICE_BYTES / 4, digits, |call, part| {
        let (odd, pairs) = call.items::<Ints>(slot, 0, &(digits - part.end..digits - part.start))?.as_rchunks_mut();
        let limbs = &limbs[part.start / 2..];
        zip(pairs.iter_mut().rev(), limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
        zip(odd, &limbs[pairs.len()..]).for_each(|(low, &limb)| *low = limb as u32);
        Ok(())
    })
}

fn compute(call: &mut BuiltinCall, products: usize, work: impl FnOnce() -> Limbs) -> Limbs {
    if products > UNBLOCKED_PRODUCTS { call.t.blocked(work) } else { work() }
}

/// Stores `digits` of what `work` gives in the array at `slot`, and returns that array.
fn produce(
    mut call: BuiltinCall,
    slot: usize,
    digits: usize,
    work: impl FnOnce(&mut BuiltinCall) -> Outcome<Limbs>,
) -> JavaResult<Value> {
    let stored = work(&mut call).and_then(|limbs| write(&mut call, slot, digits, &limbs));
    stored.map_err(|stop| stop.throw(call.t))?;
    Ok(call.args.handle(slot).into())
}

/// `(a, length, b, length, result)`
pub(super) fn multiply(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let call = BuiltinCall { t, args };
    let (a_digits, b_digits) = (call.count(1), call.count(3));
    produce(call, 4, a_digits + b_digits, |call| {
        let (a, b) = (&read(call, 0, a_digits)?[..], &read(call, 2, b_digits)?[..]);
        Ok(compute(call, a.len() * b.len(), || {
            sum_columns(a.len() + b.len(), |sum, index| sum.add_products(a, b, index))
        }))
    })
}

/// `(a, length, result, length)`
pub(super) fn square(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let call = BuiltinCall { t, args };
    let digits = call.count(1);
    produce(call, 2, 2 * digits, |call| {
        let a = &read(call, 0, digits)?[..];
        Ok(compute(call, a.len() * a.len(), || sum_columns(2 * a.len(), |sum, index| sum.add_square(a, index))))
    })
}

/// `(a, b, modulus, even length, inverse, result)`
pub(super) fn montgomery_multiply(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let (digits, inverse) = (args.int(3) as usize, args.raw(4));
    produce(BuiltinCall { t, args }, 6, digits, |call| {
        let (a, b, modulus) = (&read(call, 0, digits)?[..], &read(call, 1, digits)?[..], &read(call, 2, digits)?[..]);
        Ok(compute(call, 2 * a.len() * a.len(), || {
            montgomery(modulus, inverse, |sum, index| sum.add_products(a, b, index))
        }))
    })
}

/// `(a, modulus, even length, inverse, result)`
pub(super) fn montgomery_square(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let (digits, inverse) = (args.int(2) as usize, args.raw(3));
    produce(BuiltinCall { t, args }, 5, digits, |call| {
        let (a, modulus) = (&read(call, 0, digits)?[..], &read(call, 1, digits)?[..]);
        Ok(compute(call, 2 * a.len() * a.len(), || montgomery(modulus, inverse, |sum, index| sum.add_square(a, index))))
    })
}
