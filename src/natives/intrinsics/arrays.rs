//! Comparing and hashing arrays, in loops shaped so that the Rust compiler vectorizes them.

use std::iter::zip;
use std::num::Wrapping;

use rjvm_classfile::BasicType;

use super::call::{Bytes, Call, Chars, Ints, Outcome, Utf16, View, aside, found, int};
use super::short;
use crate::machine::vectorized;
use crate::slices::SLICE_BYTES;

/// Items that are tested at once.
const LANES: usize = 32;

/// The first index at which `is_hit` holds for the two items.
#[inline(always)]
pub(super) fn first_hit<A: Copy, B: Copy>(a: &[A], b: &[B], is_hit: impl Fn(A, B) -> bool) -> Option<usize> {
    let is_clear = |(a, b): &(&[A; LANES], &[B; LANES])| !zip(*a, *b).fold(false, |any, (&a, &b)| any | is_hit(a, b));
    let start = match a.len() {
        ..LANES => 0,
        _ => LANES * vectorized(|| zip(a.as_chunks().0, b.as_chunks().0).take_while(is_clear).count()),
    };
    zip(&a[start..], &b[start..]).position(|(&a, &b)| is_hit(a, b)).map(|index| start + index)
}

/// The first index at which `count` items of two arrays differ. Each is given by its slot and a start.
#[inline(always)]
pub(super) fn first_difference<V: View>(
    call: &mut impl Call,
    [(a, a_start), (b, b_start)]: [(usize, usize); 2],
    count: usize,
) -> Outcome<Option<usize>> {
    if let (Some(a), Some(b)) = (call.short::<V>(a, a_start, count), call.short::<V>(b, b_start, count)) {
        return Ok(short::first::<V::Item>(a.differences(b)));
    }
    aside(move || {
        call.position(count, |call, part| {
            Ok(first_hit(call.items::<V>(a, a_start, part)?, call.items::<V>(b, b_start, part)?, |a, b| a != b))
        })
    })
}

#[inline(always)]
pub(super) fn mismatch<V: View>(call: &mut impl Call) -> Outcome {
    found(first_difference::<V>(call, [(0, 0), (1, 0)], call.count(2))?)
}

#[inline(always)]
pub(super) fn mismatch_in_ranges<V: View>(call: &mut impl Call) -> Outcome {
    found(first_difference::<V>(call, [(0, call.index(1)), (2, call.index(3))], call.count(4))?)
}

/// Continues `hash = 31 * hash + item`, as a sum of products that don't wait for each other.
#[inline(always)]
fn polynomial<T: Copy>(hash: Wrapping<u32>, items: &[T], widen: impl Fn(T) -> u32) -> Wrapping<u32> {
    const GROUP: usize = 256;
    /// The powers of 31, down to 1.
    static POWERS: [Wrapping<u32>; GROUP + 1] = {
        let mut powers = [Wrapping(1); GROUP + 1];
        let mut exponent = 0;
        while exponent <= GROUP {
            powers[GROUP - exponent].0 = 31_u32.wrapping_pow(exponent as u32);
            exponent += 1;
        }
        powers
    };
    let add_group = |hash: Wrapping<u32>, group: &[T]| {
        let weights = &POWERS[GROUP - group.len()..];
        zip(group, &weights[1..]).fold(hash * weights[0], |sum, (&item, weight)| sum + Wrapping(widen(item)) * weight)
    };
    match items.len() {
        ..16 => add_group(hash, items),
        _ => vectorized(|| {
            let mut hash = hash;
            for group in items.chunks(GROUP) {
                hash = add_group(hash, group);
            }
            hash
        }),
    }
}

#[inline(always)]
fn hash_items<V: View>(call: &mut impl Call, widen: impl Fn(V::Item) -> u32 + Copy) -> Outcome {
    let mut hash = Wrapping(call.raw(3) as u32);
    call.each_part(SLICE_BYTES / 4, call.count(2), |call, part| {
        hash = polynomial(hash, call.run::<V>(0, part)?, widen);
        Ok(())
    })?;
    int(hash.0 as i32)
}

/// `ArraysSupport.vectorizedHashCode`, whose last argument is a type code. That of `boolean` means unsigned bytes.
pub(super) fn hash_code(call: &mut impl Call) -> Outcome {
    match BasicType::from_array_code(call.raw(4) as u8) {
        Some(BasicType::Boolean) => hash_items::<Bytes>(call, u32::from),
        Some(BasicType::Byte) => hash_items::<Bytes>(call, |byte| byte as i8 as u32),
        Some(BasicType::Char) if call.holds_bytes(0) => hash_items::<Utf16>(call, u32::from),
        Some(BasicType::Char) => hash_items::<Chars>(call, u32::from),
        Some(BasicType::Short) => hash_items::<Chars>(call, |short| short as i16 as u32),
        _ => hash_items::<Ints>(call, u32::from),
    }
}
