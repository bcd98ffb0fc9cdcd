//! AES by the processor's own instructions, which take the same time for every key and block.

use std::arch::x86_64::*;

/// Blocks in flight at once, which hides the latency of a round.
const LANES: usize = 8;
const MAX_ROUNDS: usize = 14;

pub(crate) fn has_aes() -> bool {
    is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")
}

/// The round keys for one direction.
pub(crate) struct Aes<const DECRYPT: bool> {
    keys: [__m128i; MAX_ROUNDS + 1],
    rounds: usize,
}

impl<const DECRYPT: bool> Aes<DECRYPT> {
    /// Takes round keys in the order of their use, each as four big-endian words. Panics unless [`has_aes`].
    #[inline]
    pub(crate) fn new<'k>(schedule: impl Iterator<Item = &'k [u32; 4]>) -> Self {
        assert!(has_aes());
        // SAFETY: the processor has the features, and a key is as large as a vector.
        unsafe {
            let mut aes = Self { keys: [_mm_setzero_si128(); _], rounds: 0 };
            for (round, (key, words)) in aes.keys.iter_mut().zip(schedule).enumerate() {
                *key = _mm_loadu_si128(words.map(u32::swap_bytes).as_ptr().cast());
                aes.rounds = round;
            }
            aes
        }
    }

    /// Transforms each block by itself.
    #[inline]
    pub(crate) fn apply(&self, blocks: &mut [[u8; 16]]) {
        let (groups, rest) = blocks.as_chunks_mut::<LANES>();
        // SAFETY: `new` has checked the features.
        unsafe {
            self.apply_to_groups(groups);
            self.apply_to_groups(rest.as_chunks_mut::<1>().0);
        }
    }

    #[target_feature(enable = "aes")]
    fn apply_to_groups<const N: usize>(&self, groups: &mut [[[u8; 16]; N]]) {
        for group in groups {
            // SAFETY: a block is as large as a vector.
            let mut lanes = unsafe { group.as_ptr().cast::<[__m128i; N]>().read_unaligned() };
            for lane in &mut lanes {
                *lane = _mm_xor_si128(*lane, self.keys[0]);
            }
            for &key in &self.keys[1..self.rounds] {
                for lane in &mut lanes {
                    *lane = if DECRYPT { _mm_aesdec_si128(*lane, key) } else { _mm_aesenc_si128(*lane, key) };
                }
            }
            let key = self.keys[self.rounds];
            for lane in &mut lanes {
                *lane = if DECRYPT { _mm_aesdeclast_si128(*lane, key) } else { _mm_aesenclast_si128(*lane, key) };
            }
            // SAFETY: as above.
            unsafe { group.as_mut_ptr().cast::<[__m128i; N]>().write_unaligned(lanes) };
        }
    }
}
