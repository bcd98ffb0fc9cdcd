//! The remembered set: the slots of old objects that may hold young references.
//!
//! Protocol: there are two sets, which change places at each young Mark Start. Barriers add to the current one. Young
//! marking empties the previous one, and adds again the slots that are still young.
//! Invariant: each young-colored slot of an old object has its bit in one of them, and no bit is set for a word that is
//! not a reference slot. For that, memory is forgotten before it is reused, under the lock that a scan holds.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::memory::{Bitmap, REGION, Table, set_bits};

/// The part of a region that one summary bit covers.
const CARD: usize = REGION / 64;
const LOCKS: usize = 64;

/// One of the two sets.
pub struct SlotSet {
    slots: Bitmap,
    /// For each region, the cards that may have a bit set.
    cards: Table<AtomicU64>,
    /// No region from this one on has ever had a card set.
    regions: AtomicUsize,
}

impl SlotSet {
    fn new(heap_size: usize) -> io::Result<Self> {
        // SAFETY: zero is an `AtomicU64`.
        let cards = unsafe { Table::new(heap_size / REGION)? };
        Ok(Self { slots: Bitmap::new(heap_size)?, cards, regions: AtomicUsize::new(0) })
    }

    /// The address of the bitmap.
    pub fn address(&self) -> usize {
        self.slots.address_of(0)
    }

    pub fn contains(&self, slot: usize) -> bool {
        self.slots.get(slot)
    }

    #[inline]
    pub fn insert(&self, slot: usize) {
        let (cards, card) = (&self.cards[slot / REGION], 1 << (slot % REGION / CARD));
        if self.slots.set(slot) && cards.load(Relaxed) & card == 0 && cards.fetch_or(card, Relaxed) == 0 {
            self.regions.fetch_max(slot / REGION + 1, Relaxed);
        }
    }

    /// The regions that may have slots in the set.
    pub fn regions(&self) -> Vec<usize> {
        (0..self.regions.load(Relaxed)).filter(|&region| self.cards[region].load(Relaxed) != 0).collect()
    }
}

fn card_ranges(region: usize, cards: u64) -> impl Iterator<Item = Range<usize>> {
    set_bits(cards).map(move |card| region * REGION + card * CARD).map(|start| start..start + CARD)
}

pub struct Remembered {
    sets: [SlotSet; 2],
    /// Striped by region.
    locks: [Mutex<()>; LOCKS],
}

impl Remembered {
    pub fn new(heap_size: usize) -> io::Result<Self> {
        Ok(Self {
            sets: [SlotSet::new(heap_size)?, SlotSet::new(heap_size)?],
            locks: [const { Mutex::new(()) }; LOCKS],
        })
    }

    /// The set that is current during young cycle `epoch`.
    #[inline(always)]
    pub fn set(&self, epoch: u64) -> &SlotSet {
        &self.sets[epoch as usize % 2]
    }

    /// Takes the slots of `region` out of the set of young cycle `epoch`. They stay slots until `scan` returns.
    pub fn drain(&self, epoch: u64, region: usize, scan: impl FnOnce(&[usize])) {
        let _retained = self.locks[region % LOCKS].lock();
        let (set, mut slots) = (self.set(epoch), Vec::new());
        for card in card_ranges(region, set.cards[region].swap(0, Relaxed)) {
            set.slots.take(card, |slot| slots.push(slot));
        }
        scan(&slots);
    }

    /// Takes `range` out of both sets. No thread stores into it any more.
    pub fn forget(&self, range: Range<usize>) {
        for region in range.start / REGION..range.end.div_ceil(REGION) {
            let _excluded = self.locks[region % LOCKS].lock();
            for set in &self.sets {
                for card in card_ranges(region, set.cards[region].load(Relaxed)) {
                    set.slots.clear(card.start.max(range.start)..card.end.min(range.end));
                }
            }
        }
    }
}
