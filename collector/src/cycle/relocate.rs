//! Moving objects, by workers and by barriers alike. [`crate::protocol::forward`] settles their races.
//!
//! Invariant: the thread that wins an old copy remembers its young slots, with no pause since the copying. During young
//! marking it heals them too, since the scan of the remembered set may miss both the original and the copy.
//! Relocation never fails: whoever finds no room compacts the page in place, within its generation.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::crew::Shift;
use super::forwarding::{Destination, Forwarding, Span};
use super::prefetch_object;
use crate::Generation::{self, Old, Young};
use crate::barrier::copy_words;
use crate::generation::{MAX_AGE, Phase};
use crate::memory::{Bitmap, WORD, set_bits};
use crate::page::{Kind, Page};
use crate::protocol::forward::Placement;
use crate::{Access, Shape};

/// What a worker takes from a target page at a time.
const BUFFER: usize = 32 << 10;
/// How many spans ahead a worker prefetches.
const LOOKAHEAD: usize = 6;
/// The spans that a worker moves, and the slots that it walks, between looks at the clock.
const SPAN_BATCH: usize = 64;
const SLOT_BATCH: usize = 256;

/// Room for copies that only one thread uses.
pub struct Buffer {
    generation: Generation,
    free: Range<usize>,
}

impl Default for Buffer {
    fn default() -> Self {
        Self { generation: Young, free: 0..0 }
    }
}

/// The words of a span from `first` on, as far as `count` of them are within it.
#[inline(always)]
fn run_of_words(first: usize, count: usize) -> u64 {
    u64::MAX >> (64 - count.min(64)) << first
}

/// Finds the objects in `words` of a span, given the size of the one at each start. Returns all the words that they
/// take up in the span, and their bytes, which may reach beyond it.
#[inline(always)]
fn measure(mut words: u64, mut size_at: impl FnMut(usize) -> usize) -> (u64, usize) {
    let (mut taken, mut bytes) = (0, 0);
    while words != 0 {
        let first = words.trailing_zeros() as usize;
        let size = size_at(first);
        taken |= run_of_words(first, size / WORD);
        words &= !taken;
        bytes += size;
    }
    (taken, bytes)
}

impl Access {
    /// Settles where the object at `offset` goes, from inside a barrier.
    #[cold]
    pub(crate) fn relocate(&self, table: &Forwarding, offset: usize) -> usize {
        let (span, mut stuck_since) = (table.span(offset), None);
        self.prefetch_span(table, span);
        let copy = || {
            let is_settled = self.copy(table, span, &mut Buffer::default(), 0);
            stuck_since = (!is_settled).then(Instant::now);
            is_settled
        };
        let placement = table.entries.forward(span.index, copy, || self.compact(table));
        self.stalled.set(self.stalled.get() + stuck_since.map(|since| since.elapsed()).unwrap_or_default());
        placement.of(offset % Bitmap::SPAN / WORD)
    }

    #[inline(always)]
    fn prefetch_span(&self, table: &Forwarding, span: Span) {
        let start = self.view(table.generation) as usize + span.start;
        set_bits(table.entries.words(span.index)).for_each(|word| prefetch_object(start + word * WORD));
    }

    #[inline(always)]
    fn measure_originals(&self, table: &Forwarding, span: Span) -> (u64, usize) {
        measure(table.entries.words(span.index), |word| self.shape(table.generation, span.start + word * WORD).size)
    }

    /// Copies a span's objects out of their retained page, refilling `buffer` with up to `refill` bytes. False if the
    /// page is pinned or there is no room.
    #[inline(always)]
    fn copy(&self, table: &Forwarding, span: Span, buffer: &mut Buffer, refill: usize) -> bool {
        // A pin needs a good reference, so a page gets no new ones between Relocate Start and its compaction.
        if table.page.is_pinned() {
            return false;
        }
        let (words, size) = self.measure_originals(table, span);
        if buffer.free.len() < size {
            let Some(room) = self.find_room(table, buffer, size, refill.max(size)) else { return false };
            *buffer = room;
        }
        let copy = Placement { words, start: buffer.free.start, is_packed: true };
        self.pack(table.generation, span, buffer.generation, copy, size);
        if table.entries.install(span.index, copy) {
            crate::sync::linger(4096);
            buffer.free.start += size;
            self.adopt(buffer.generation, copy);
        }
        true
    }

    /// Moves the `size` bytes of a span's objects to `copy`, a run of neighbors at a time.
    #[inline(always)]
    fn pack(&self, source: Generation, span: Span, target: Generation, copy: Placement, size: usize) {
        let (mut words, mut done) = (copy.words, 0);
        while words != 0 {
            let first = words.trailing_zeros() as usize;
            let count = (words >> first).trailing_ones() as usize;
            words &= !run_of_words(first, count);
            let length = if words == 0 { size - done } else { count * WORD };
            self.move_words(source, span.start + first * WORD, target, copy.start + done, length);
            done += length;
        }
    }

    /// Shows `visit` each old object of a placed span.
    #[inline(always)]
    fn walk_placed(&self, placement: Placement, mut visit: impl FnMut(usize, &Shape<'_>)) {
        measure(placement.words, |word| {
            let object = placement.of(word);
            let shape = self.shape(Old, object);
            visit(object, &shape);
            shape.size
        });
    }

    /// Shows `visit` each object of a page that has been placed in the old generation.
    pub(crate) fn walk_old_copies(&self, table: &Forwarding, mut visit: impl FnMut(usize, &Shape<'_>)) {
        let placements = table.spans().into_iter().filter_map(|span| table.entries.get(span.index));
        for placement in placements.filter(|it| self.heap.pages.of_object(it.start).generation() == Old) {
            self.walk_placed(placement, &mut visit);
        }
    }

    #[inline(always)]
    fn move_words(&self, source: Generation, from: usize, target: Generation, to: usize, size: usize) {
        let (from, to) = (self.view(source) + from as u64, self.view(target) + to as u64);
        // SAFETY: the source page is retained or claimed, and the target is this thread's until it is installed. Only the
        // scan of the remembered set writes to an original.
        unsafe {
            if self.heap.generation(Young).phase() == Phase::Mark {
                copy_words(from, to, size);
            } else {
                std::ptr::copy(from as *const u8, to as *mut u8, size);
            }
        }
    }

    #[inline(always)]
    fn adopt(&self, generation: Generation, copy: Placement) {
        if generation == Old {
            let heals = self.heap.generation(Young).phase() == Phase::Mark;
            self.walk_placed(copy, |object, shape| self.remember_slots(object, shape, heals));
        }
    }

    #[inline(never)]
    fn find_room(&self, table: &Forwarding, spent: &Buffer, least: usize, wanted: usize) -> Option<Buffer> {
        let (heap, Destination { generation, age }) = (self.heap, table.destination);
        if generation == Old && heap.holes.bytes() >= least {
            let unused = if spent.generation == Old { spent.free.clone() } else { 0..0 };
            if let Some(free) = heap.holes.exchange(unused, least, wanted) {
                return Some(Buffer { generation, free });
            }
        }
        let target = &heap.generation(generation).targets[usize::from(age)];
        let refill = || {
            let _refilling = target.refill.lock();
            target.carve(least, wanted).or_else(|| {
                let page = heap.open_page(heap.acquire_target()?.range, Kind::Small, generation, age);
                Some(target.restart(page.range().start, wanted))
            })
        };
        if let Some(free) = target.carve(least, wanted).or_else(refill) {
            return Some(Buffer { generation, free });
        }
        let free = heap.generation(table.generation).overflow.carve(least, wanted)?;
        Some(Buffer { generation: table.generation, free })
    }

    /// Settles the rest of a claimed page within it. Objects slide down, unless the page is pinned.
    fn compact(&self, table: &Forwarding) {
        let (heap, page, generation) = (self.heap, table.page, table.generation);
        let slides = !page.is_pinned();
        if slides && generation == Old {
            heap.remembered.forget(page.range());
        }
        let mut top = table.start;
        for span in table.spans().into_iter().filter(|span| table.entries.get(span.index).is_none()) {
            let (words, size) = self.measure_originals(table, span);
            let placement = Placement { words, start: if slides { top } else { span.start }, is_packed: slides };
            if slides {
                top += size;
                self.pack(generation, span, generation, placement, size);
                self.adopt(generation, placement);
            }
            assert!(table.entries.install(span.index, placement), "a claimed page has no other relocator");
        }
        page.age.store((page.age.load(Relaxed) + 1).min(MAX_AGE), Relaxed);
        heap.enroll(page, generation);
        if slides {
            heap.generation(generation).overflow.restart(top, 0);
        }
    }
}

impl Shift<'_> {
    /// Empties a page of the relocation set and frees it, or else compacts it.
    pub fn evacuate(&self, table: &Forwarding) {
        let access = &self.access;
        let Some(retained) = table.entries.retain() else { return };
        let Destination { generation, age } = table.destination;
        let buffer = &mut self.buffers.borrow_mut()[if generation == Old { 0 } else { usize::from(age) }];
        let (spans, is_settled) = (table.spans(), |span: &Span| table.entries.get(span.index).is_some());
        let is_empty = spans.iter().all(|span| {
            spans.get(span.index + LOOKAHEAD).inspect(|&&ahead| access.prefetch_span(table, ahead));
            if span.index % SPAN_BATCH == SPAN_BATCH - 1 {
                self.breathe();
            }
            is_settled(span) || access.copy(table, *span, buffer, BUFFER)
        });
        drop(retained);
        if table.entries.claim() {
            let is_empty = is_empty || spans.iter().all(is_settled);
            if is_empty { access.heap.free_page(table.page) } else { access.compact(table) }
        }
    }

    /// Remembers the young slots of a page that was promoted in place, and clears its marks. Its dead objects hold
    /// references that lead nowhere, so only the live ones are walked.
    pub fn adopt_page(&self, page: &Page) {
        self.walk_page(page, |slot| self.access.remember_if_young(slot, true));
    }

    /// Heals the slots of an old page's marked objects, and clears its marks.
    pub fn update_page(&self, page: &Page) {
        self.walk_page(page, |slot| self.access.heal(self.access.slot(Old, slot)));
    }

    /// Heals the slots of the objects that have left an old page.
    pub fn update_copies(&self, table: &Forwarding) {
        let (heal, walked) = (|slot| self.access.heal(self.access.slot(Old, slot)), &mut 0);
        self.access.walk_old_copies(table, |object, shape| self.walk_object(object, shape, walked, heal));
    }

    #[inline(always)]
    fn walk_page(&self, page: &Page, visit: impl Fn(usize)) {
        let (access, walked) = (&self.access, &mut 0);
        let walk = |object| self.walk_object(object, &access.shape(Old, object), walked, &visit);
        access.heap.marks.take(page.object_starts(), walk);
    }

    /// Shows `visit` the slots of an old object, and counts them in `walked`.
    #[inline(always)]
    fn walk_object(&self, object: usize, shape: &Shape<'_>, walked: &mut usize, visit: impl Fn(usize)) {
        shape.for_each_slot(|at| {
            visit(object + at);
            *walked += 1;
            if walked.is_multiple_of(SLOT_BATCH) {
                self.breathe();
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Objects of two, three and a hundred words, at words 1, 3 and 60.
    fn size_at(word: usize) -> usize {
        WORD * [(1, 2), (3, 3), (60, 100)].into_iter().find(|&(start, _)| start == word).unwrap().1
    }

    #[test]
    fn a_span_measures_the_same_before_and_after_another_thread_has() {
        let (words, bytes) = measure(1 << 1 | 1 << 3 | 1 << 60, size_at);
        assert_eq!((words, bytes), (0xf << 60 | 0b11_1110, 105 * WORD));
        assert_eq!(measure(words, size_at), (words, bytes));
    }

    #[test]
    fn packing_closes_the_gaps_of_a_span() {
        let packed = Placement { words: 0xf << 60 | 0b11_1110, start: 4096, is_packed: true };
        assert_eq!([1, 3, 60].map(|word| packed.of(word)), [4096, 4112, 4136]);
        assert_eq!(Placement { is_packed: false, ..packed }.of(60), 4096 + 480);
    }
}
