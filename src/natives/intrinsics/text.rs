//! Comparing, searching and converting the arrays behind strings.

use std::iter::zip;

use super::arrays::{first_difference, first_hit};
use super::call::{Bytes, Call, Chars, Outcome, Stop, Utf16, VOID, View, aside, found, int};
use super::short;
use crate::machine::vectorized;
use crate::slices::SLICE_BYTES;

/// A view whose items are characters.
pub(super) trait Text: View<Item: Into<u16> + TryFrom<u16>> {}

impl<V: View<Item: Into<u16> + TryFrom<u16>>> Text for V {}

#[inline(always)]
fn convert<S: Copy, T>(source: &[S], target: &mut [T], convert: impl Fn(S) -> T) {
    vectorized(move || zip(source, target).for_each(|(&source, target)| *target = convert(source)));
}

#[inline(always)]
pub(super) fn equals(call: &mut impl Call) -> Outcome {
    let length = call.array::<Bytes>(0)?.len();
    let is_equal =
        length == call.array::<Bytes>(1)?.len() && first_difference::<Bytes>(call, [(0, 0), (1, 0)], length)?.is_none();
    Ok(is_equal.into())
}

/// Compares a text of bytes with one of wide characters.
pub(super) fn compare_mixed(call: &mut impl Call) -> Outcome {
    let shared = call.array::<Bytes>(0)?.len().min(call.array::<Utf16>(1)?.len());
    let index = call.position(shared, |call, part| {
        Ok(first_hit(call.items::<Bytes>(0, 0, part)?, call.items::<Utf16>(1, 0, part)?, |a, b| u16::from(a) != b))
    })?;
    order(call.array::<Bytes>(0)?, call.array::<Utf16>(1)?, index)
}

#[inline(always)]
pub(super) fn compare<V: Text>(call: &mut impl Call) -> Outcome {
    let shared = call.array::<V>(0)?.len().min(call.array::<V>(1)?.len());
    let index = first_difference::<V>(call, [(0, 0), (1, 0)], shared)?;
    order(call.array::<V>(0)?, call.array::<V>(1)?, index)
}

#[inline(always)]
fn order<A: Copy + Into<u16>, B: Copy + Into<u16>>(a: &[A], b: &[B], difference: Option<usize>) -> Outcome {
    int(difference.map_or(a.len() as i32 - b.len() as i32, |at| i32::from(a[at].into()) - i32::from(b[at].into())))
}

/// Searches `(value, character, from, to)`.
#[inline(always)]
fn index_in_range<V: View>(call: &mut impl Call, find: impl Fn(&[V::Item]) -> Option<usize>) -> Outcome {
    let from = call.index(2);
    let index =
        call.position(call.count(3).saturating_sub(from), |call, part| Ok(find(call.items::<V>(0, from, part)?)))?;
    found(index.map(|index| from + index))
}

#[inline(always)]
pub(super) fn index_of_byte(call: &mut impl Call) -> Outcome {
    let (wanted, from) = (call.raw(1) as u8, call.index(2));
    match call.short::<Bytes>(0, from, call.count(3).saturating_sub(from)) {
        Some(text) => found(short::first::<u8>(text.matches(wanted)).map(|index| from + index)),
        None => aside(move || index_in_range::<Bytes>(call, |text| memchr::memchr(wanted, text))),
    }
}

pub(super) fn index_of_char(call: &mut impl Call) -> Outcome {
    let Ok(wanted) = u16::try_from(call.index(1)) else { return found(None) };
    index_in_range::<Utf16>(call, |text| first_hit(text, text, |unit, _| unit == wanted))
}

/// [`index_of`], with a quick answer for a short text that has no position at which both ends of the pattern match.
#[inline(always)]
pub(super) fn index_of_bytes(call: &mut impl Call) -> Outcome {
    let (length, from) = (call.count(3), call.index(4));
    let positions = (call.count(1) + 1).saturating_sub(from + length);
    let matches = |at: usize| {
        let wanted = *call.array::<Bytes>(2).ok()?.get(at)?;
        Some(call.short::<Bytes>(0, from + at, positions)?.matches(wanted))
    };
    match matches(0).zip(matches(length.saturating_sub(1))).map(|(first, last)| short::first::<u8>(first & last)) {
        Some(None) => found(None),
        Some(Some(skipped)) => aside(move || search::<Bytes, Bytes>(call, from + skipped)),
        None => aside(move || index_of::<Bytes, Bytes>(call)),
    }
}

/// Searches `(text, text length, pattern, pattern length, from)`, looking closer where both ends of the pattern match.
pub(super) fn index_of<T: Text, P: Text>(call: &mut impl Call) -> Outcome {
    search::<T, P>(call, call.index(4))
}

fn search<T: Text, P: Text>(call: &mut impl Call, from: usize) -> Outcome {
    /// The characters compared between polls when every position needs a closer look.
    const WORST_CASE: usize = 16 * SLICE_BYTES;
    let length = call.count(3);
    let positions = (call.count(1) + 1).saturating_sub(from + length);
    let step = if length <= 16 { SLICE_BYTES } else { WORST_CASE.div_ceil(length) };
    let index = call.search_by(step, positions, |call, part| {
        let pattern = call.items::<P>(2, 0, &(0..length))?;
        let end = |unit: Option<&P::Item>| {
            unit.and_then(|&unit| T::Item::try_from(unit.into()).ok()).ok_or(Stop::OutOfBounds)
        };
        let (first, last) = (end(pattern.first())?, end(pattern.last())?);
        let text = call.items::<T>(0, from, &(part.start..part.end + length - 1))?;
        let mut next = 0;
        while let Some(skipped) =
            first_hit(&text[next..part.len()], &text[next + length - 1..], |a, b| (a == first) & (b == last))
        {
            next += skipped;
            if first_hit(pattern, &text[next..next + length], |a, b| a.into() != b.into()).is_none() {
                return Ok(Some(from + part.start + next));
            }
            next += 1;
        }
        Ok(None)
    })?;
    found(index)
}

#[inline(always)]
pub(super) fn count_positives(call: &mut impl Call) -> Outcome {
    let count = call.count(2);
    let first_negative = match call.short::<Bytes>(0, call.index(1), count) {
        Some(bytes) => short::first::<u8>(bytes.negatives()),
        None => aside(move || {
            call.position(count, |call, part| {
                let bytes = call.run::<Bytes>(0, part)?;
                Ok(first_hit(bytes, bytes, |byte, _| !byte.is_ascii()))
            })
        })?,
    };
    int(first_negative.unwrap_or(count) as i32)
}

/// Copies `(source, start, target, start, length)` if it is short and all of it fits. Returns whether it did.
#[inline(always)]
fn convert_short<S: View, T: View>(
    call: &impl Call,
    is_fit: impl Fn(S::Item) -> bool,
    convert: impl Fn(S::Item) -> T::Item,
) -> bool {
    let all = 0..call.count(4);
    let (Ok(source), Ok(target)) = (call.run::<S>(0, &all), call.run::<T>(2, &all)) else { return false };
    short::convert(source, target, is_fit, convert)
}

/// Copies `(source, start, target, start, length)` up to the first character above `MAX`, and returns how many it
/// copied.
#[inline(always)]
pub(super) fn narrow<S: View<Item = u16>, const MAX: u16>(call: &mut impl Call) -> Outcome {
    let count = call.count(4);
    if convert_short::<S, Bytes>(call, |unit| unit <= MAX, |unit| unit as u8) {
        return int(count as i32);
    }
    let first_wide = aside(move || {
        call.position(count, |call, part| {
            let source = call.run::<S>(0, part)?;
            let first_wide = first_hit(source, source, |unit, _| unit > MAX);
            let narrow = part.start..part.start + first_wide.unwrap_or(part.len());
            convert(source, call.run::<Bytes>(2, &narrow)?, |unit| unit as u8);
            Ok(first_wide)
        })
    })?;
    int(first_wide.unwrap_or(count) as i32)
}

/// Copies `(source, start, target, start, length)`.
#[inline(always)]
pub(super) fn inflate<T: View<Item = u16>>(call: &mut impl Call) -> Outcome {
    if !convert_short::<Bytes, T>(call, |_| true, u16::from) {
        aside(move || {
            call.each_part(SLICE_BYTES, call.count(4), |call, part| {
                convert(call.run::<Bytes>(0, part)?, call.run::<T>(2, part)?, u16::from);
                Ok(())
            })
        })?;
    }
    VOID
}

/// Copies `(source, start, end, target, start)`.
pub(super) fn get_chars(call: &mut impl Call) -> Outcome {
    call.each_part(SLICE_BYTES, call.count(2).saturating_sub(call.index(1)), |call, part| {
        call.run::<Chars>(3, part)?.copy_from_slice(call.run::<Utf16>(0, part)?);
        Ok(())
    })?;
    VOID
}
