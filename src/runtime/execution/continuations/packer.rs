//! Packs a run of frames for the heap, with no regard to where one frame ends and the next begins.
//!
//! ```text
//! for each group of 64 words, from the lowest address:  | which are references | which are other words | those words |
//! for each frame, from the youngest:                    | its words, with its record (32 bits) | its pc (32 bits) |
//! ```
//!
//! References are kept apart, in the same order. Dead words are left out, and so is the chain of frame pointers, so the
//! frames can be unpacked at any address.

use rjvm_collector::{Immovable, Slot};

use crate::execution::stack::frames::{Frame, FrameKind, LiveWords};
use crate::{Thread, vm};

pub(super) const WORD: usize = size_of::<u64>();
pub(super) const GROUP: usize = u64::BITS as usize;

/// A [`Packer`] remembers two to this power of call sites.
const KNOWN_SITES_LOG: u32 = 8;

/// The size of a frame, and its `pc` from the start of the code cache.
#[derive(Clone, Copy)]
pub(super) struct PackedFrame(pub i64);

impl PackedFrame {
    #[inline]
    pub fn code_base() -> usize {
        vm().execution.code.base()
    }

    pub fn size(self) -> usize {
        (self.0 >> 32) as usize
    }

    pub fn pc_offset(self) -> usize {
        self.0 as u32 as usize
    }
}

/// A bit for each word of a group that is to be kept.
#[derive(Clone, Copy, Default)]
struct Masks {
    live: u64,
    references: u64,
}

/// What every frame of compiled code is like, if it is stopped at one call and fits a group.
#[derive(Clone, Copy, Default)]
struct KnownSite {
    /// The [`PackedFrame`], and the code cache's removals until then.
    key: (i64, usize),
    masks: Masks,
    keeper: Option<Immovable>,
}

/// What a run of frames takes.
pub(super) struct Sizes {
    pub stack_words: usize,
    pub packed_words: usize,
    pub references: usize,
}

/// Frames on their way to the heap.
pub(super) struct Packer {
    /// What keeps the frames' code.
    pub keepers: Vec<Immovable>,
    /// The address of the first word.
    start: usize,
    groups: Vec<Masks>,
    frames: Vec<i64>,
    /// Threads park at few sites, and the code's own tables take long to read.
    known_sites: Vec<KnownSite>,
}

impl Default for Packer {
    fn default() -> Packer {
        let known_sites = vec![KnownSite::default(); 1 << KNOWN_SITES_LOG];
        Packer { keepers: Vec::new(), start: 0, groups: Vec::new(), frames: Vec::new(), known_sites }
    }
}

impl Packer {
    /// Finds what to keep of the frames between the first and the last of `records`.
    ///
    /// # Safety
    /// `records` are the addresses of consecutive records on the stack of `t`, with no upcall between them.
    #[inline(always)]
    pub unsafe fn survey(&mut self, t: &Thread, records: &[usize]) -> Sizes {
        let (start, code_base, removals) = (records[0], PackedFrame::code_base(), vm().execution.code.removals());
        let total = (records[records.len() - 1] - start) / WORD;
        self.start = start;
        self.keepers.clear();
        self.frames.clear();
        self.groups.clear();
        self.groups.resize(total.div_ceil(GROUP), Masks::default());
        for &address in &records[..records.len() - 1] {
            // SAFETY: the caller's.
            let record = unsafe { t.record_at(address) };
            let (first, size) = ((address - start) / WORD, (record.frame - address) / WORD);
            let key = ((size << 32 | (record.pc - code_base)) as i64, removals);
            let site = &self.known_sites[site_index(record.pc)];
            let keeper = if site.key == key {
                site.masks.add_to(&mut self.groups, first);
                site.keeper
            } else {
                // SAFETY: as above.
                self.study(&unsafe { Frame::at(address, |_| record.pc) }.expect("a record is not at zero"), key)
            };
            self.frames.push(key.0);
            if let Some(keeper) = keeper.filter(|keeper| self.keepers.last() != Some(keeper)) {
                self.keepers.push(keeper);
            }
        }
        let mut sizes = Sizes { stack_words: total, packed_words: self.frames.len(), references: 0 };
        for masks in &self.groups {
            sizes.packed_words += 2 + masks.others().count_ones() as usize;
            sizes.references += masks.references.count_ones() as usize;
        }
        sizes
    }

    /// Adds the masks of a frame whose site is not known, and returns its keeper.
    #[inline(never)]
    fn study(&mut self, frame: &Frame, key: (i64, usize)) -> Option<Immovable> {
        let (first, size) = ((frame.record - self.start) / WORD, (frame.pointer - frame.record) / WORD);
        let keeper = frame.keeper();
        if matches!(frame.kind, FrameKind::Baseline(..) | FrameKind::Optimized(..)) && size <= GROUP {
            let mut masks = [Masks::default()];
            mark(frame, &mut masks, size);
            masks[0].add_to(&mut self.groups, first);
            self.known_sites[site_index(frame.pc)] = KnownSite { key, masks: masks[0], keeper };
        } else {
            mark(frame, &mut self.groups, first + size);
        }
        keeper
    }

    /// Fills `packed`, and shows `reference` the slot of each reference, null or not.
    ///
    /// # Safety
    /// The frames that were surveyed are still on the stack.
    #[inline(always)]
    pub unsafe fn pack(&self, packed: &mut [i64], mut reference: impl FnMut(&Slot)) {
        let mut length = 0;
        let mut append = |word: u64| {
            packed[length] = word as i64;
            length += 1;
        };
        for (group, masks) in self.groups.iter().enumerate() {
            let start = self.start + group * GROUP * WORD;
            // SAFETY: the masks have only words of those frames.
            let slot = move |bit: usize| unsafe { Slot::at(start + bit * WORD) };
            append(masks.references);
            append(masks.others());
            for_each_bit(masks.others(), |bit| append(slot(bit).bits()));
            for_each_bit(masks.references, |bit| reference(slot(bit)));
        }
        packed[length..].copy_from_slice(&self.frames);
    }
}

impl Masks {
    fn others(self) -> u64 {
        self.live & !self.references
    }

    /// Sets these bits in `groups`, counting from word `first`.
    #[inline(always)]
    fn add_to(self, groups: &mut [Masks], first: usize) {
        let (group, shift) = (first / GROUP, first % GROUP);
        groups[group].live |= self.live << shift;
        groups[group].references |= self.references << shift;
        if self.live << shift >> shift != self.live {
            groups[group + 1].live |= self.live >> (GROUP - shift);
            groups[group + 1].references |= self.references >> (GROUP - shift);
        }
    }
}

/// Sets the bits of `frame`, whose frame pointer is at word `end` of `groups`.
fn mark(frame: &Frame, groups: &mut [Masks], end: usize) {
    let place = |index: usize| ((end - 1 - index) / GROUP, 1 << ((end - 1 - index) % GROUP));
    let LiveWords { count, unset } = frame.scan(|offset| {
        let (group, bit) = place(LiveWords::index(offset));
        groups[group].references |= bit;
    });
    for first in (end - count..end).step_by(GROUP) {
        Masks { live: u64::MAX >> GROUP.saturating_sub(end - first), references: 0 }.add_to(groups, first);
    }
    for_each_bit(unset.into(), |index| {
        let (group, bit) = place(index);
        groups[group].live &= !bit;
    });
}

#[inline]
fn site_index(pc: usize) -> usize {
    pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - KNOWN_SITES_LOG)
}

/// Visits the position of each bit that is set, from the lowest.
#[inline(always)]
pub(super) fn for_each_bit(mut mask: u64, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}
