//! Arithmetic in the finite fields of GHASH, Poly1305 and the curve P-256. No branch or index depends on a secret.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::call::{Bytes, Call, Longs, Outcome, Stop, VOID};

const BLOCK: usize = 16;
/// Bytes authenticated between polls.
const SLICE: usize = 16 * 1024;

fn limbs<const N: usize>(call: &impl Call, slot: usize) -> Outcome<&mut [u64; N]> {
    call.array::<Longs>(slot)?.first_chunk_mut().ok_or(Stop::OutOfBounds)
}

/// `GHASH.processBlocks(data, start, blocks, state, key)`. The state and the key are two big-endian words each.
pub(super) fn ghash(call: &mut impl Call) -> Outcome {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    call.each_part(SLICE, call.count(2) * BLOCK, |call, part| {
        let (first, rest) = call.run::<Bytes>(0, part)?.split_first_chunk().ok_or(Stop::OutOfBounds)?;
        let state = limbs(call, 3)?;
        // A hash starts from zero and adds each block, so adding the state to the first block resumes it.
        let mut hash = GHash::new(&join(*limbs(call, 4)?).to_be_bytes().into());
        hash.update(&[(u128::from_be_bytes(*first) ^ join(*state)).to_be_bytes().into()]);
        hash.update_padded(rest);
        let sum = u128::from_be_bytes(hash.finalize().into());
        *state = [(sum >> 64) as u64, sum as u64];
        Ok(())
    })?;
    VOID
}

/// Poly1305's accumulator, modulo 2^130 - 5 but not fully reduced: `high` stays below 8.
struct Accumulator {
    low: u128,
    high: u64,
}

impl Accumulator {
    const LIMB_BITS: usize = 26;
    const LIMB_MASK: u64 = (1 << Self::LIMB_BITS) - 1;

    /// Java's limbs are signed. Eight times the modulus makes them positive.
    fn from_limbs(mut limbs: [u64; 5]) -> Accumulator {
        let (mut low, mut carry) = (0, 0);
        limbs[0] = limbs[0].wrapping_sub(8 * 4);
        for (index, limb) in limbs.iter_mut().enumerate() {
            let positive = limb.wrapping_add(8 * Self::LIMB_MASK) + carry;
            (*limb, carry) = (positive & Self::LIMB_MASK, positive >> Self::LIMB_BITS);
            low |= u128::from(*limb) << (Self::LIMB_BITS * index);
        }
        Accumulator::reduced(low, carry << 2 | limbs[4] >> 24)
    }

    fn to_limbs(&self) -> [u64; 5] {
        let mut limbs = std::array::from_fn(|index| (self.low >> (Self::LIMB_BITS * index)) as u64 & Self::LIMB_MASK);
        limbs[4] |= self.high << 24;
        limbs
    }

    /// Folds back what lies above 2^130, which is 5.
    #[inline(always)]
    fn reduced(low: u128, high: u64) -> Accumulator {
        let (low, carry) = low.overflowing_add(((high >> 2) + (high & !3)).into());
        Accumulator { low, high: (high & 3) + u64::from(carry) }
    }

    /// Adds a full block and multiplies by the key. A key's halves are below 2^60, and its upper half is a multiple of
    /// 4.
    #[inline(always)]
    fn absorb(&mut self, block: u128, key: u128) {
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let (sum, carry) = self.low.overflowing_add(block);
        let (h0, h1, h2) = (sum as u64, (sum >> 64) as u64, self.high + 1 + u64::from(carry));
        let (r0, r1) = (key as u64, (key >> 64) as u64);
        let wrapped_r1 = r1 + (r1 >> 2);
        let first = product(h0, r0) + product(h1, wrapped_r1);
        let second = product(h0, r1) + product(h1, r0) + u128::from(h2 * wrapped_r1) + (first >> 64);
        *self = Accumulator::reduced(second << 64 | u128::from(first as u64), h2 * r0 + (second >> 64) as u64);
    }
}

/// `Poly1305.processMultipleBlocks(this, data, start, length, accumulator, key)`.
pub(super) fn poly1305(call: &mut impl Call) -> Outcome {
    let shift_in = |key: u128, &limb: &u64| (key << Accumulator::LIMB_BITS).wrapping_add(limb as i64 as u128);
    let key = limbs::<5>(call, 5)?.iter().rev().fold(0, shift_in);
    call.each_part(SLICE, call.count(3), |call, part| {
        let state = limbs(call, 4)?;
        let mut accumulator = Accumulator::from_limbs(*state);
        for &block in call.run::<Bytes>(1, part)?.as_chunks().0 {
            accumulator.absorb(u128::from_le_bytes(block), key);
        }
        *state = accumulator.to_limbs();
        Ok(())
    })?;
    VOID
}

/// The Montgomery product `(this, a, b, result)` of numbers that have five limbs of 52 bits.
pub(super) fn p256_multiply(call: &mut impl Call) -> Outcome {
    const BITS: u32 = 52;
    const MASK: u64 = (1 << BITS) - 1;
    /// 2^256 - 2^224 + 2^192 + 2^96 - 1
    const MODULUS: [u64; 5] = [MASK, (1 << 44) - 1, 0, 1 << 36, (1 << 48) - (1 << 16)];

    let (a, b) = (*limbs::<5>(call, 1)?, *limbs::<5>(call, 2)?);
    let mut columns = [0_u128; 10];
    for i in 0..5 {
        (0..5).for_each(|j| columns[i + j] += u128::from(a[i]) * u128::from(b[j]));
        // The modulus is -1 in its lowest limb, so this multiple of it clears the column.
        let multiple = columns[i] as u64 & MASK;
        (0..5).for_each(|j| columns[i + j] += u128::from(multiple) * u128::from(MODULUS[j]));
        columns[i + 1] += columns[i] >> BITS;
    }
    let (mut product, mut difference, mut carry, mut borrow) = ([0; 5], [0; 5], 0, 0);
    for i in 0..5 {
        let mask = if i < 4 { MASK } else { u64::MAX };
        let column = columns[5 + i] + carry;
        (product[i], carry) = (column as u64 & mask, column >> BITS);
        let limb = product[i] as i64 - MODULUS[i] as i64 + borrow;
        (difference[i], borrow) = (limb as u64 & mask, limb >> BITS);
    }
    let is_reduced = std::hint::black_box((borrow >> 63) as u64);
    *limbs::<5>(call, 3)? = std::array::from_fn(|i| product[i] & is_reduced | difference[i] & !is_reduced);
    VOID
}
