//! Short runs of an array, which are most strings. Their lengths are hard to predict, so a loop over one would spend
//! most of its time on the branch that ends it. These functions do the same work whatever the length.

use std::marker::PhantomData;

use rjvm_compiler::abi::object;
use wide::u8x16;

const VECTOR: usize = size_of::<u8x16>();
const _: () = assert!(object::ELEMENTS as usize >= VECTOR);

/// The bytes of a short run of an array.
#[derive(Clone, Copy)]
pub(super) struct Short<'a> {
    start: *const u8,
    length: usize,
    array: PhantomData<&'a [u8]>,
}

impl<'a> Short<'a> {
    const VECTORS: usize = 3;

    /// `None` if the run is too long.
    ///
    /// # Safety
    /// `run` is part of a Java array, so the header makes it possible to read a vector that ends anywhere in it.
    #[inline(always)]
    pub unsafe fn new<T>(run: &'a [T]) -> Option<Self> {
        let (start, length) = (run.as_ptr().cast(), size_of_val(run));
        (length <= Self::VECTORS * VECTOR).then_some(Self { start, length, array: PhantomData })
    }

    #[inline(always)]
    fn vector_before(self, end: usize) -> u8x16 {
        // SAFETY: see `new`.
        unsafe { self.start.add(end.min(self.length)).sub(VECTOR).cast::<u8x16>().read_unaligned() }
    }

    /// A bit for each byte whose lane is set in the result of `test`, which is given the end of a vector.
    #[inline(always)]
    fn hits(self, test: impl Fn(usize) -> u8x16) -> u64 {
        let ends = (1..=Self::VECTORS).map(|count| (count * VECTOR).min(self.length));
        ends.fold(0, |hits, end| hits | u64::from(test(end).to_bitmask()) << end) >> VECTOR
    }

    /// A bit for each byte that is `wanted`.
    #[inline(always)]
    pub fn matches(self, wanted: u8) -> u64 {
        self.hits(|end| self.vector_before(end).simd_eq(u8x16::splat(wanted)))
    }

    /// A bit for each byte that is not ASCII.
    #[inline(always)]
    pub fn negatives(self) -> u64 {
        let sign = u8x16::splat(0x80);
        self.hits(|end| (self.vector_before(end) & sign).simd_eq(sign))
    }

    /// A bit for each byte that differs from that of an equally long run.
    #[inline(always)]
    pub fn differences(self, other: Self) -> u64 {
        self.hits(|end| !self.vector_before(end).simd_eq(other.vector_before(end)))
    }
}

/// The index of the item with the lowest bit in `hits`.
#[inline(always)]
pub(super) fn first<T>(hits: u64) -> Option<usize> {
    (hits != 0).then(|| hits.trailing_zeros() as usize / size_of::<T>())
}

/// Copies a short run by blocks that overlap, unless `is_fit` rejects an item. Returns whether it did.
#[inline(always)]
pub(super) fn convert<S: Copy, T>(
    source: &[S],
    target: &mut [T],
    is_fit: impl Fn(S) -> bool,
    convert: impl Fn(S) -> T,
) -> bool {
    match source.len() {
        1..4 => convert_blocks::<1, _, _>(source, target, is_fit, convert),
        4..16 => convert_blocks::<4, _, _>(source, target, is_fit, convert),
        16..=64 => convert_blocks::<16, _, _>(source, target, is_fit, convert),
        _ => false,
    }
}

#[inline(always)]
fn convert_blocks<const BLOCK: usize, S: Copy, T>(
    source: &[S],
    target: &mut [T],
    is_fit: impl Fn(S) -> bool,
    convert: impl Fn(S) -> T,
) -> bool {
    let (target, last) = (&mut target[..source.len()], source.len() - BLOCK);
    for start in [0, BLOCK.min(last), (2 * BLOCK).min(last), last] {
        let block: [S; BLOCK] = *source[start..].first_chunk().expect("the block is within the run");
        if !block.iter().fold(true, |all, &item| all & is_fit(item)) {
            return false;
        }
        *target[start..].first_chunk_mut().expect("the runs are equally long") = block.map(&convert);
    }
    true
}
