//! Comparing, searching and converting the arrays behind strings.

use std::iter::zip;

use super::arrays::{first_difference, first_hit};
use super::call::{Bytes, Call, Chars, Outcome, Stop, Utf16, VOID, View, found, int};
use crate::machine::vectorized;
use crate::slices::SLICE_BYTES;

/// Below this many characters, wider vectors don't repay the call that selects them.
const LONG_TEXT: usize = 64;

/// A view whose items are characters.
pub(super) trait Text: View<Item: Into<u16> + TryFrom<u16>> {}

impl<V: View<Item: Into<u16> + TryFrom<u16>>> Text for V {}

#[inline(always)]
fn convert<S: Copy, T>(source: &[S], target: &mut [T], convert: impl Fn(S) -> T) {
    let is_long = source.len() >= LONG_TEXT;
    let copy = move || zip(source, target).for_each(|(&source, target)| *target = convert(source));
    if is_long { vectorized(copy) } else { copy() }
}

#[inline(never)]
fn long_texts_are_equal(call: &mut impl Call, length: usize) -> Outcome<bool> {
    let difference = call.position(length, |call, part| {
        Ok((call.items::<Bytes>(0, 0, part)? != call.items::<Bytes>(1, 0, part)?).then_some(0))
    })?;
    Ok(difference.is_none())
}

pub(super) fn equals(call: &mut impl Call) -> Outcome {
    let (a, b) = (call.array::<Bytes>(0)?, call.array::<Bytes>(1)?);
    let length = a.len();
    let is_equal = length == b.len()
        && match length {
            1..=8 => {
                // SAFETY: elements start on a word, and an array is padded to whole words.
                let [x, y] = [a, b].map(|text| u64::from_le(unsafe { text.as_ptr().cast::<u64>().read() }));
                (x ^ y) << (64 - 8 * length) == 0
            }
            ..LONG_TEXT => first_difference(a, b).is_none(),
            _ => long_texts_are_equal(call, length)?,
        };
    Ok(is_equal.into())
}

#[inline(never)]
pub(super) fn compare<A: Text, B: Text>(call: &mut impl Call) -> Outcome {
    let (a_length, b_length) = (call.array::<A>(0)?.len(), call.array::<B>(1)?.len());
    let index = call.position(a_length.min(b_length), |call, part| {
        Ok(first_hit(call.items::<A>(0, 0, part)?, call.items::<B>(1, 0, part)?, |a, b| a.into() != b.into()))
    })?;
    order(call.array::<A>(0)?, call.array::<B>(1)?, index)
}

/// Short texts of one kind are compared by words.
#[inline(always)]
pub(super) fn compare_alike<V: Text>(call: &mut impl Call) -> Outcome {
    let (a, b) = (call.array::<V>(0)?, call.array::<V>(1)?);
    if a.len().min(b.len()) < LONG_TEXT { order(a, b, first_difference(a, b)) } else { compare::<V, V>(call) }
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

pub(super) fn index_of_byte(call: &mut impl Call) -> Outcome {
    let wanted = call.raw(1) as u8;
    index_in_range::<Bytes>(call, |text| memchr::memchr(wanted, text))
}

pub(super) fn index_of_char(call: &mut impl Call) -> Outcome {
    let Ok(wanted) = u16::try_from(call.index(1)) else { return found(None) };
    index_in_range::<Utf16>(call, |text| first_hit(text, text, |unit, _| unit == wanted))
}

/// Searches `(text, text length, pattern, pattern length, from)`, looking closer where both ends of the pattern match.
pub(super) fn index_of<T: Text, P: Text>(call: &mut impl Call) -> Outcome {
    /// The characters compared between polls when every position needs a closer look.
    const WORST_CASE: usize = 16 * SLICE_BYTES;
    let (length, from) = (call.count(3), call.index(4));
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

pub(super) fn count_positives(call: &mut impl Call) -> Outcome {
    let first_negative = call.position(call.count(2), |call, part| {
        let bytes = call.run::<Bytes>(0, part)?;
        Ok(if bytes.len() < LONG_TEXT && bytes.is_ascii() {
            None
        } else {
            first_hit(bytes, bytes, |byte, _| !byte.is_ascii())
        })
    })?;
    int(first_negative.unwrap_or(call.index(2)) as i32)
}

/// Copies `(source, start, target, start, length)` up to the first character above `MAX`, and returns how many it
/// copied.
pub(super) fn narrow<S: View<Item = u16>, const MAX: u16>(call: &mut impl Call) -> Outcome {
    let first_wide = call.position(call.count(4), |call, part| {
        let source = call.run::<S>(0, part)?;
        let first_wide = first_hit(source, source, |unit, _| unit > MAX);
        let narrow = part.start..part.start + first_wide.unwrap_or(part.len());
        convert(source, call.run::<Bytes>(2, &narrow)?, |unit| unit as u8);
        Ok(first_wide)
    })?;
    int(first_wide.unwrap_or(call.count(4)) as i32)
}

/// Copies `(source, start, target, start, length)`.
pub(super) fn inflate<T: View<Item = u16>>(call: &mut impl Call) -> Outcome {
    call.each_part(SLICE_BYTES, call.count(4), |call, part| {
        convert(call.run::<Bytes>(0, part)?, call.run::<T>(2, part)?, u16::from);
        Ok(())
    })?;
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
