//! The gaps that a sweep finds between the live objects of old pages. Promotions fill them before they take new pages.
//!
//! Invariant: a hole has no slot in the remembered set, and lies in a page that stays where it is, because selection
//! empties the lists first. A page with holes is not new to the next marking, so copies made meanwhile are marked.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::Generation::{Old, Young};
use crate::cycle::{Driver, Shift};
use crate::memory::REGION;
use crate::page::{Kind, Page};

/// A smaller gap is not worth a visit to the lists.
const SMALLEST: usize = 128;

#[derive(Default)]
pub struct Holes {
    /// By the logarithm of their size, rounded down.
    lists: Mutex<[Vec<Range<usize>>; REGION.ilog2() as usize + 1]>,
    /// Written under the lock.
    bytes: AtomicUsize,
}

impl Holes {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn clear(&self) {
        let mut lists = self.lists.lock();
        *lists = Default::default();
        self.bytes.store(0, Relaxed);
    }

    fn add(&self, lists: &mut [Vec<Range<usize>>], hole: Range<usize>) {
        if hole.len() >= SMALLEST {
            self.bytes.store(self.bytes() + hole.len(), Relaxed);
            lists[hole.len().ilog2() as usize].push(hole);
        }
    }

    /// Takes from `least` to `wanted` bytes of a small hole that fits, in return for the `unused` rest of a buffer.
    pub fn exchange(&self, unused: Range<usize>, least: usize, wanted: usize) -> Option<Range<usize>> {
        let lists = &mut *self.lists.lock();
        let hole = lists[least.ilog2() as usize..].iter_mut().find_map(|list| list.pop_if(|it| it.len() >= least))?;
        let end = hole.end.min(hole.start + wanted);
        self.bytes.store(self.bytes() - hole.len(), Relaxed);
        self.add(lists, end..hole.end);
        self.add(lists, unused);
        Some(hole.start..end)
    }
}

impl Shift<'_> {
    /// Lists the holes of a page, and clears its marks.
    pub(super) fn sweep(&self, page: &Page) {
        let (heap, mut gaps, mut free) = (self.access.heap, Vec::new(), page.range().start);
        heap.marks.take(page.object_starts(), |object| {
            gaps.extend(Some(free..object).filter(|gap| gap.len() >= SMALLEST));
            free = object + self.access.shape(Old, object).size;
        });
        if page.kind() == Kind::Small {
            gaps.push(free..page.range().end);
            gaps.iter().for_each(|gap| heap.remembered.forget(gap.clone()));
            let lists = &mut *heap.holes.lists.lock();
            gaps.into_iter().for_each(|gap| heap.holes.add(lists, gap));
        }
    }
}

impl Driver {
    /// Keeps what a young cycle has just promoted into holes alive through the old cycle that may be under way.
    pub(super) fn mark_copies_in_holes(&mut self) {
        let (heap, epoch) = (self.heap, self.heap.generation(Old).epoch());
        let mut tables = heap.generation(Young).forwarding.tables();
        tables.retain(|table| table.destination.generation == Old);
        self.for_each(Young, &tables, |shift, table| {
            shift.access.walk_old_copies(table, |copy, shape| {
                let page = heap.pages.of_object(copy);
                if !page.is_new(epoch) && heap.marks.set(copy) {
                    page.live.fetch_add(shape.size, Relaxed);
                }
            });
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_hole_that_fits_is_taken_and_the_rest_is_kept() {
        let holes = Holes::default();
        for hole in [0..64, 1000..1200, 2000..2600, 8000..16000] {
            holes.add(&mut *holes.lists.lock(), hole);
        }
        assert_eq!(holes.exchange(0..0, 208, 4096), Some(2000..2600));
        assert_eq!(holes.exchange(2400..2600, 208, 4096), Some(8000..12096));
        assert_eq!(holes.exchange(0..0, 4000, 4096), None);
        assert_eq!(holes.bytes(), 200 + 200 + 3904);
    }
}
