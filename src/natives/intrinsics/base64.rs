//! The whole groups of Base64. Java deals with padding, line breaks and errors.
//!
//! Both methods take `(this, source, start, end, target, start, isURL)`.

use std::sync::LazyLock;

use ::base64::Engine;
use ::base64::engine::Simd;
use ::base64::engine::general_purpose::NO_PAD;

use super::call::{Bytes, Call, Outcome, Stop, VOID, int};
use crate::machine::encode_base64_leading;

/// Groups decoded at once. They go through a buffer, since the source and the target may be one array.
const GROUPS: usize = 1024;

static STANDARD: LazyLock<Simd> = LazyLock::new(|| Simd::standard(NO_PAD));
static URL_SAFE: LazyLock<Simd> = LazyLock::new(|| Simd::url_safe(NO_PAD));

/// The engine, and the two digits that are neither letters nor numbers.
fn alphabet(call: &impl Call) -> (&'static Simd, &'static [u8; 2]) {
    if call.index(6) == 0 { (&STANDARD, b"+/") } else { (&URL_SAFE, b"-_") }
}

fn source_length(call: &impl Call) -> usize {
    call.count(3).saturating_sub(call.index(2))
}

pub(super) fn encode(call: &mut impl Call) -> Outcome {
    let (engine, &symbols) = alphabet(call);
    call.each_part(4 * GROUPS, source_length(call) / 3, |call, groups| {
        let source = call.run::<Bytes>(1, &(3 * groups.start..3 * groups.end))?;
        let target = call.run::<Bytes>(4, &(4 * groups.start..4 * groups.end))?;
        let done = encode_base64_leading(source, target, symbols);
        engine.encode_slice(&source[3 * done..], &mut target[4 * done..]).map_err(|_| Stop::OutOfBounds)?;
        Ok(())
    })?;
    VOID
}

/// Stops before the first group that has anything but digits, and returns the number of bytes written.
pub(super) fn decode(call: &mut impl Call) -> Outcome {
    let (engine, symbols) = alphabet(call);
    let mut buffer = [0; 3 * GROUPS];
    let mut written = 0;
    // The engine would fail on the padding that most texts end with, and have to go through their digits twice.
    let length = source_length(call) / 4 * 4;
    let is_padded = length > 0 && call.run::<Bytes>(1, &(length - 1..length))? == b"=";
    call.search_by(GROUPS, length / 4 - usize::from(is_padded), |call, groups| {
        let source = &*call.run::<Bytes>(1, &(4 * groups.start..4 * groups.end))?;
        let length = engine.decode_slice(source, &mut buffer).unwrap_or_else(|_| {
            let digits =
                source.iter().take_while(|byte| byte.is_ascii_alphanumeric() || symbols.contains(byte)).count();
            engine.decode_slice(&source[..digits / 4 * 4], &mut buffer).unwrap_or(0)
        });
        call.run::<Bytes>(4, &(written..written + length))?.copy_from_slice(&buffer[..length]);
        written += length;
        Ok((length < 3 * groups.len()).then_some(()))
    })?;
    int(written as i32)
}
