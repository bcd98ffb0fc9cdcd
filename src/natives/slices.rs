//! Long work on arrays, cut into slices with a poll between them so that no pause waits for it.

use std::ops::Range;

use rjvm_runtime::{JavaResult, Thread};

/// Bytes to move between two polls: a few microseconds of work. A multiple of every element size.
pub(crate) const SLICE_BYTES: usize = 64 * 1024;

/// Calls `work` on consecutive parts of `0..bytes`. Objects may move between the calls.
#[inline]
pub(crate) fn in_slices(
    t: &mut Thread,
    bytes: usize,
    mut work: impl FnMut(&mut Thread, Range<usize>) -> JavaResult<()>,
) -> JavaResult<()> {
    for start in (0..bytes).step_by(SLICE_BYTES) {
        if start != 0 {
            t.poll();
        }
        work(t, start..bytes.min(start + SLICE_BYTES))?;
    }
    Ok(())
}
