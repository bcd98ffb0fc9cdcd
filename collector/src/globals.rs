//! Roots outside the heap, at stable addresses.
//!
//! Slots come in aligned blocks, so a slot's address leads to its block. A block has a bit for each slot that may be
//! young, and is on its store's young list exactly while one is set. A young cycle visits only those slots.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Release};

use parking_lot::Mutex;

use crate::memory::set_bits;
use crate::{Access, Generation, Obj, Slot, Strength};

const SLOTS: usize = 62;

#[repr(C, align(512))]
pub struct Block {
    slots: [Slot; SLOTS],
    young: AtomicU64,
    store: &'static SlotStore,
}

const _: () = assert!(size_of::<Block>() == align_of::<Block>());

impl Block {
    /// The block of a slot that a store gave out, and the slot's index in it.
    fn of(slot: &Slot) -> (&'static Block, usize) {
        let within = slot.address() % size_of::<Block>();
        // SAFETY: blocks are aligned to their size, start with their slots, and are never freed.
        (unsafe { &*((slot.address() - within) as *const Block) }, within / size_of::<Slot>())
    }

    fn note_young(&'static self, slots: u64) {
        if slots != 0 && self.young.fetch_or(slots, AcqRel) == 0 {
            self.store.young.lock().push(self);
        }
    }

    /// Shows `visit` the slots that have a bad color of `generation`. The block came from [`SlotStore::blocks`].
    pub fn scan(&'static self, generation: Generation, access: &Access, visit: impl Fn(&Slot)) {
        let is_young = generation == Generation::Young;
        let candidates = if is_young { self.young.swap(0, AcqRel) } else { (1 << SLOTS) - 1 };
        let stale = access.bad.get() & if is_young { access.young } else { access.old };
        let mut still_young = 0;
        for index in set_bits(candidates) {
            let slot = &self.slots[index];
            if slot.bits() & stale != 0 {
                visit(slot);
            }
            still_young |= u64::from(is_young && slot.bits() & access.young != 0) << index;
        }
        self.note_young(still_young);
    }
}

/// The roots of one strength. Free slots hold null.
#[derive(Default)]
pub struct SlotStore {
    all: Mutex<Vec<&'static Block>>,
    young: Mutex<Vec<&'static Block>>,
    free: Mutex<Vec<&'static Slot>>,
}

impl SlotStore {
    fn allocate(&'static self, access: &Access, value: Option<Obj<'_>>) -> Global {
        let mut free = self.free.lock();
        if free.is_empty() {
            let block = Block { slots: [const { Slot::null() }; SLOTS], young: AtomicU64::new(0), store: self };
            let block = &*Box::leak(Box::new(block));
            self.all.lock().push(block);
            free.extend(block.slots.iter().rev());
        }
        let global = Global(free.pop().expect("a block has slots"));
        drop(free);
        global.set(access, value);
        global
    }

    /// The blocks that may refer into `generation`. The caller must scan each.
    pub fn blocks(&self, generation: Generation) -> Vec<&'static Block> {
        match generation {
            Generation::Young => std::mem::take(&mut self.young.lock()),
            Generation::Old => self.all.lock().clone(),
        }
    }

    /// Every slot, free ones too.
    pub fn slots(&self) -> impl Iterator<Item = &'static Slot> {
        self.blocks(Generation::Old).into_iter().flat_map(|block| &block.slots)
    }
}

/// A strong root outside the heap, at a stable address. Dropping it frees the slot, on any thread.
pub struct Global(&'static Slot);

impl Global {
    /// A new root that holds `value`.
    pub fn new(access: &Access, value: Option<Obj<'_>>) -> Self {
        access.heap.globals.allocate(access, value)
    }

    /// The object.
    #[inline]
    pub fn get<'t>(&self, access: &'t Access) -> Option<Obj<'t>> {
        access.load(self.0)
    }

    /// Replaces the object.
    pub fn set(&self, access: &Access, value: Option<Obj<'_>>) {
        self.0.set_root(value);
        self.after_store(access, value);
    }

    /// Replaces the object, and returns the previous one.
    pub fn swap<'t>(&self, access: &'t Access, value: Option<Obj<'_>>) -> Option<Obj<'t>> {
        let previous = access.exchange(self.0, value);
        self.after_store(access, value);
        previous
    }

    fn after_store(&self, access: &Access, value: Option<Obj<'_>>) {
        let (block, index) = Block::of(self.0);
        block.note_young(u64::from(value.is_some_and(|value| access.is_young(value))) << index);
    }

    /// The slot, which [`Access::load`] and generated load barriers may read.
    #[inline]
    pub fn slot(&self) -> &Slot {
        self.0
    }

    /// The slot's address, a multiple of 8. The root lives until `from_raw` takes it back.
    pub fn into_raw(self) -> NonNull<Slot> {
        ManuallyDrop::new(self).0.into()
    }

    /// # Safety
    /// `slot` came from [`into_raw`](Self::into_raw), and only one of the values made from it is dropped.
    #[inline]
    pub unsafe fn from_raw(slot: NonNull<Slot>) -> Self {
        // SAFETY: blocks are never freed.
        Self(unsafe { slot.as_ref() })
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        self.0.0.store(0, Release);
        Block::of(self.0).0.store.free.lock().push(self.0);
    }
}

/// A root of phantom strength outside the heap, at a stable address. Dropping it frees the slot, on any thread.
pub struct WeakGlobal(Global);

impl WeakGlobal {
    /// A new root that holds `value` until it dies.
    pub fn new(access: &Access, value: Option<Obj<'_>>) -> Self {
        Self(access.heap.weak_globals.allocate(access, value))
    }

    /// The object, kept alive, or `None` if it has died.
    #[inline]
    pub fn get<'t>(&self, access: &'t Access) -> Option<Obj<'t>> {
        access.load_referent(self.0.0, Strength::Phantom)
    }

    /// Whether the root holds `object`, without keeping its own alive.
    pub fn refers_to(&self, access: &Access, object: Option<Obj<'_>>) -> bool {
        access.refers_to(self.0.0, Strength::Phantom, object)
    }

    /// Whether the collector has cleared the root.
    pub fn is_cleared(&self) -> bool {
        self.0.0.bits() == 0
    }

    /// The slot's address, a multiple of 8. The root lives until `from_raw` takes it back.
    pub fn into_raw(self) -> NonNull<Slot> {
        self.0.into_raw()
    }

    /// # Safety
    /// `slot` came from [`into_raw`](Self::into_raw), and only one of the values made from it is dropped.
    #[inline]
    pub unsafe fn from_raw(slot: NonNull<Slot>) -> Self {
        // SAFETY: the caller's.
        Self(unsafe { Global::from_raw(slot) })
    }
}
