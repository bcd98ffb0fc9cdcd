//! Allocation by mutators.
//!
//! Small objects come from the thread's TLAB, a slice of the shared eden page. A TLAB is zeroed when it is taken, which
//! also brings it into the cache just before use. Whatever can take long (commit, large zeroing, a stall) is done in
//! the blocked state, on memory that is no page yet, so it holds up no pause.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use crate::Generation::{self, Young};
use crate::memory::{GRANULE, REGION, WORD};
use crate::page::{Kind, Page};
use crate::{Mutator, Obj, OutOfMemory};

/// Objects above this size never move, and are never allocated in a TLAB.
pub const MAX_SMALL_SIZE: usize = 256 << 10;
/// Larger TLABs would take longer to zero, and leave the cache.
pub const MAX_TLAB_SIZE: usize = 32 << 10;
/// A thread's TLABs double from the first size to the second.
const TLAB_SIZES: Range<usize> = 2 << 10..MAX_TLAB_SIZE;
/// A larger object that doesn't fit the TLAB goes beside it, so that little is wasted.
const MAX_TLAB_OBJECT: usize = 4 << 10;
/// Paced waits are logged once they add up to this.
const PACING_REPORT: Duration = Duration::from_millis(1);

/// A thread's allocation buffer. Its ends are good addresses in the nursery, or both zero.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<u64>,
    pub end: Cell<u64>,
    last_size: Cell<usize>,
    /// Time spent in pacing, and not logged yet.
    paced: Cell<Duration>,
}

impl Mutator {
    /// Allocates `size` zeroed bytes, a multiple of 8, in the nursery. May stall and collect. `initialize`
    /// writes whatever [`Binding::shape`](crate::Binding::shape) reads, with no safepoint before the return.
    #[inline]
    pub fn allocate(&mut self, size: usize, initialize: impl FnOnce(Obj<'_>)) -> Result<Obj<'_>, OutOfMemory> {
        let offset = match self.bump(size) {
            Some(offset) => offset,
            None => self.allocate_slow(size)?,
        };
        Ok(self.finish_object(self.nursery, offset, initialize))
    }

    /// Allocates from the TLAB if the object fits there, with no safepoint.
    #[inline]
    pub fn try_allocate(&self, size: usize, initialize: impl FnOnce(Obj<'_>)) -> Option<Obj<'_>> {
        Some(self.finish_object(self.nursery, self.bump(size)?, initialize))
    }

    /// The bytes that this thread has allocated, exactly.
    pub fn allocated_bytes(&self) -> u64 {
        self.shared.allocated.load(Relaxed) - self.tlab_room()
    }

    #[inline(always)]
    fn tlab_room(&self) -> u64 {
        self.tlab.end.get() - self.tlab.top.get()
    }

    #[inline(always)]
    fn bump(&self, size: usize) -> Option<usize> {
        debug_assert!(size > 0 && size.is_multiple_of(WORD));
        let top = self.tlab.top.get();
        (size as u64 <= self.tlab_room()).then(|| {
            self.tlab.top.set(top + size as u64);
            self.offset(top)
        })
    }

    #[inline(always)]
    pub(crate) fn finish_object(&self, generation: Generation, at: usize, initialize: impl FnOnce(Obj<'_>)) -> Obj<'_> {
        let object = self.object(generation, at);
        initialize(object);
        fence(Release);
        object
    }

    pub(crate) fn count_allocated(&self, bytes: i64) {
        self.shared.allocated.store(self.shared.allocated.load(Relaxed).wrapping_add_signed(bytes), Relaxed);
    }

    #[inline(never)]
    fn allocate_slow(&mut self, size: usize) -> Result<usize, OutOfMemory> {
        self.pace();
        if size > MAX_TLAB_OBJECT {
            let offset = if size > MAX_SMALL_SIZE {
                self.allocate_large(size, self.nursery)?
            } else {
                self.carve(size, size)?.start
            };
            self.count_allocated(size as i64);
            return Ok(offset);
        }
        let wanted = (2 * self.tlab.last_size.get()).clamp(TLAB_SIZES.start, TLAB_SIZES.end).max(size);
        let buffer = self.carve(size, wanted)?;
        self.retire_tlab();
        self.count_allocated(buffer.len() as i64);
        self.tlab.last_size.set(wanted);
        self.tlab.top.set(self.view(self.nursery) + (buffer.start + size) as u64);
        self.tlab.end.set(self.view(self.nursery) + buffer.end as u64);
        Ok(buffer.start)
    }

    pub(crate) fn retire_tlab(&self) {
        self.count_allocated(-(self.tlab_room() as i64));
        self.tlab.top.set(0);
        self.tlab.end.set(0);
        self.tlab.last_size.set(self.tlab.last_size.get() / 4);
    }

    /// Moves the TLAB from the nursery's view `from` to the good one.
    pub(crate) fn recolor_tlab(&self, from: u64) {
        if self.tlab.end.get() != 0 {
            [&self.tlab.top, &self.tlab.end].iter().for_each(|end| end.set(end.get() - from + self.view(self.nursery)));
        }
    }

    /// Takes between `least` and `wanted` bytes of eden, and zeroes them.
    fn carve(&mut self, least: usize, wanted: usize) -> Result<Range<usize>, OutOfMemory> {
        let eden = &self.heap.generation(Young).targets[0];
        let range = match eden.carve(least, wanted) {
            Some(range) => range,
            None => self.refill_eden(least, wanted)?,
        };
        self.heap.views.zero(self.view(self.nursery), range.clone());
        Ok(range)
    }

    /// One thread gets the next page. The others wait for it, and share its stall and its failure.
    #[cold]
    fn refill_eden(&mut self, least: usize, wanted: usize) -> Result<Range<usize>, OutOfMemory> {
        let (heap, start) = (self.heap, Instant::now());
        let eden = &heap.generation(Young).targets[0];
        let (stalls, failures) = (heap.eden_stalls.load(Relaxed), heap.eden_failures.load(Relaxed));
        let (mut stalled, mut has_refilled) = (false, false);
        let result = (|| {
            let _refilling = self.blocked(|| eden.refill.lock());
            if let Some(range) = eden.carve(least, wanted) {
                return Ok(range);
            }
            if heap.eden_failures.load(Relaxed) != failures && heap.supply.available() < REGION {
                return Err(OutOfMemory);
            }
            let extent = self.blocked(|| heap.acquire(Kind::Small, REGION, &mut stalled));
            heap.eden_stalls.fetch_add(u64::from(stalled), Relaxed);
            heap.eden_failures.fetch_add(u64::from(extent.is_err()), Relaxed);
            has_refilled = extent.is_ok();
            Ok(eden.restart(heap.open_page(extent?.range, Kind::Small, heap.nursery, 0).range().start, wanted))
        })();
        if has_refilled {
            heap.note_acquired(REGION);
        }
        if heap.eden_stalls.load(Relaxed) != stalls {
            self.log_stall("Allocation", start.elapsed());
        }
        result
    }

    pub(crate) fn allocate_large(&mut self, size: usize, generation: Generation) -> Result<usize, OutOfMemory> {
        // What can never fit waits for its refusal too, since soft references must be cleared before any.
        let size = size.min(self.heap.config.max_size + 1);
        Ok(self.new_page(Kind::Large, size.next_multiple_of(GRANULE), generation)?.range().start)
    }

    /// A page of zeroed memory.
    pub(crate) fn new_page(
        &mut self,
        kind: Kind,
        size: usize,
        generation: Generation,
    ) -> Result<&'static Page, OutOfMemory> {
        let (heap, start, mut stalled) = (self.heap, Instant::now(), false);
        let extent = self.blocked(|| heap.acquire(kind, size, &mut stalled).inspect(|extent| heap.zero(extent)));
        if stalled {
            self.log_stall("Allocation", start.elapsed());
        }
        let page = heap.open_page(extent?.range, kind, generation, 0);
        heap.note_acquired(size);
        Ok(page)
    }

    /// Slows the thread a little if memory is about to run out, and logs the waits that have added up.
    fn pace(&mut self) {
        if let Some(delay) = self.heap.pacing_delay() {
            let start = Instant::now();
            // A sleep would overshoot by more than the delay.
            self.blocked(|| {
                while start.elapsed() < delay {
                    std::hint::spin_loop();
                }
            });
            self.tlab.paced.set(self.tlab.paced.get() + start.elapsed());
            if self.tlab.paced.get() < PACING_REPORT {
                return;
            }
        }
        self.log_stall("Allocation", self.tlab.paced.take());
        self.log_stall("Relocation", self.stalled.take());
    }

    fn log_stall(&self, what: &str, time: Duration) {
        if !time.is_zero() {
            let millis = time.as_secs_f64() * 1e3;
            log!(self.heap, "gc", "{what} Stall ({}) {millis:.3}ms", self.heap.binding.thread_name(self));
        }
    }
}
