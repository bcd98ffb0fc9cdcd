//! What the collector needs from the instruction set.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

/// Starts to fetch the cache line at `address`.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults, and SSE is part of the base instruction set.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}
