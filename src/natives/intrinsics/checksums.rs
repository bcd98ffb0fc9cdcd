//! CRC-32, CRC-32C and Adler-32. Each method takes the running value first, and returns the next.

use std::slice::from_raw_parts;

use super::call::{BuiltinCall, Bytes, Call, Outcome, int};
use crate::slices::SLICE_BYTES;
use crate::unsafe_access::faults::guarded;

pub(super) trait Checksum {
    fn update(value: u32, bytes: &[u8]) -> u32;

    /// The number of bytes, from a method's last two arguments.
    fn length(_start: usize, last_argument: usize) -> usize {
        last_argument
    }
}

pub(super) struct Crc32;
pub(super) struct Crc32C;
pub(super) struct Adler32;

impl Checksum for Crc32 {
    fn update(value: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(value);
        hasher.update(bytes);
        hasher.finalize()
    }
}

impl Checksum for Crc32C {
    /// Java keeps this one inverted between updates.
    fn update(value: u32, bytes: &[u8]) -> u32 {
        !crc32c::crc32c_append(!value, bytes)
    }

    fn length(start: usize, end: usize) -> usize {
        end.saturating_sub(start)
    }
}

impl Checksum for Adler32 {
    fn update(value: u32, bytes: &[u8]) -> u32 {
        let mut hasher = simd_adler32::Adler32::from_checksum(value);
        hasher.write(bytes);
        hasher.finish()
    }
}

pub(super) fn of_byte<C: Checksum>(call: &mut impl Call) -> Outcome {
    int(C::update(call.raw(0) as u32, &[call.raw(1) as u8]) as i32)
}

pub(super) fn of_array<C: Checksum>(call: &mut impl Call) -> Outcome {
    let mut value = call.raw(0) as u32;
    call.each_part(SLICE_BYTES, C::length(call.index(2), call.count(3)), |call, part| {
        value = C::update(value, call.run::<Bytes>(1, part)?);
        Ok(())
    })?;
    int(value as i32)
}

pub(super) fn of_memory<C: Checksum>(call: &mut BuiltinCall<'_>) -> Outcome {
    let mut value = call.raw(0) as u32;
    let start = (call.raw(1) as *const u8).wrapping_add(call.index(3));
    call.each_part(SLICE_BYTES, C::length(call.index(3), call.count(4)), |call, part| {
        // SAFETY: the caller has checked the bounds of its direct buffer, and holds the buffer's session open. A
        // checksum owns nothing, so it can be abandoned.
        value = unsafe { guarded(call.t, || C::update(value, from_raw_parts(start.add(part.start), part.len()))) }?;
        Ok(())
    })?;
    int(value as i32)
}
