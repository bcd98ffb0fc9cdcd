//! Base64 encoding with AVX2.

use std::arch::asm;
use std::arch::x86_64::*;

/// Encodes the leading groups of three bytes, and tells how many it did. `symbols` are the digits 62 and 63.
pub(crate) fn encode_base64_leading(source: &[u8], target: &mut [u8], symbols: [u8; 2]) -> usize {
    // SAFETY: the processor has the feature.
    if is_x86_feature_detected!("avx2") { unsafe { encode(source, target, symbols) } } else { 0 }
}

/// Each round does eight groups, four in each half of a vector, and reads four bytes more than those.
#[target_feature(enable = "avx2")]
fn encode(source: &[u8], target: &mut [u8], [first_symbol, second_symbol]: [u8; 2]) -> usize {
    // SAFETY: the array has the size of the vector.
    let in_both_halves =
        |bytes: [u8; 16]| _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) });
    // A group becomes two big-endian pairs: its first two bytes, and its last two. Each pair holds two digits.
    let pairs = in_both_halves(std::array::from_fn(|index| (index / 4 * 3) as u8 + [1, 0, 2, 1][index % 4]));
    // Multiplying by these shifts the pairs down by 10 and 6, and up by 4 and 8.
    let (down, up) = (_mm256_set1_epi32(1 << 26 | 1 << 6), _mm256_set1_epi32(1 << 24 | 1 << 4));
    // What to add to a digit, by its kind: a capital, a small letter, each of ten numerals, or either symbol.
    let offsets = in_both_halves(std::array::from_fn(|kind| match kind {
        0 => b'A',
        1 => b'a' - 26,
        12 => first_symbol.wrapping_sub(62),
        13 => second_symbol.wrapping_sub(63),
        _ => b'0'.wrapping_sub(52),
    }));

    let rounds = (source.len().saturating_sub(4) / 24).min(target.len() / 32);
    for round in 0..rounds {
        let (from, to) = (source.as_ptr().wrapping_add(24 * round), target.as_mut_ptr().wrapping_add(32 * round));
        // SAFETY: by the number of rounds, the source has 28 bytes from there.
        let bytes = _mm256_shuffle_epi8(unsafe { _mm256_loadu2_m128i(from.add(12).cast(), from.cast()) }, pairs);
        let even = _mm256_and_si256(multiply_high(bytes, down), _mm256_set1_epi16(0x003f));
        let odd = _mm256_and_si256(_mm256_mullo_epi16(bytes, up), _mm256_set1_epi16(0x3f00));
        let digits = _mm256_or_si256(even, odd);
        let is_no_capital = _mm256_cmpgt_epi8(digits, _mm256_set1_epi8(25));
        let kinds = _mm256_sub_epi8(_mm256_subs_epu8(digits, _mm256_set1_epi8(51)), is_no_capital);
        // SAFETY: likewise, the target has 32 bytes from there.
        unsafe { _mm256_storeu_si256(to.cast(), _mm256_add_epi8(digits, _mm256_shuffle_epi8(offsets, kinds))) };
    }
    8 * rounds
}

/// `_mm256_mulhi_epu16`, which LLVM would widen to seven instructions here, as it does in the `base64` crate.
#[target_feature(enable = "avx2")]
fn multiply_high(mut left: __m256i, right: __m256i) -> __m256i {
    // SAFETY: it only computes.
    unsafe { asm!("vpmulhuw {0}, {0}, {1}", inout(ymm_reg) left, in(ymm_reg) right, options(pure, nomem, nostack)) };
    left
}
