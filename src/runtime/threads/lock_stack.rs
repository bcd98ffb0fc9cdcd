//! The list of monitors that a thread holds, which generated code pushes and pops too.
//!
//! An entry is a reference, tagged with [`REPEATED`] unless it is the object's lowest. So the object is unlocked when
//! its untagged entry goes.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use crate::objects::LOCKED;
use crate::{Obj, Thread};

pub const REPEATED: u64 = 1;
const FIRST_CAPACITY: usize = 16;

impl Thread {
    /// The entries, oldest first.
    #[inline]
    pub fn lock_entries(&self) -> &[Cell<u64>] {
        let (base, top) = (self.context.lock_base.get(), self.context.lock_top.get());
        // SAFETY: both point into the storage, which only a mutable borrow of the thread replaces.
        unsafe { std::slice::from_raw_parts(base.cast(), top.offset_from_unsigned(base)) }
    }

    /// The objects of the entries from `depth` on, oldest first.
    pub fn locks_from(&self, depth: usize) -> impl DoubleEndedIterator<Item = Obj<'_>> {
        // SAFETY: the entries are healed before the thread runs, or is seen in a handshake.
        self.lock_entries()
            .iter()
            .skip(depth)
            .filter_map(|entry| unsafe { Obj::from_raw(self, entry.get() & !REPEATED) })
    }

    /// For each entry from `depth` on, whether it repeats an earlier one.
    pub(crate) fn repeated_locks_from(&self, depth: usize) -> impl Iterator<Item = bool> {
        self.lock_entries().iter().skip(depth).map(|entry| entry.get() & REPEATED != 0)
    }

    /// Drops the entries from `depth` on. Their objects stay locked, for whoever pushes them again.
    pub(crate) fn forget_locks_from(&self, depth: usize) {
        self.context.lock_top.set(self.context.lock_base.get().wrapping_add(depth.min(self.lock_entries().len())));
    }

    #[inline]
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        self.locks_from(0).rev().any(|held| held == object)
    }

    /// Makes room for `more` entries.
    pub fn reserve_locks(&mut self, more: usize) {
        let depth = if self.lock_storage.is_empty() { 0 } else { self.lock_entries().len() };
        // The word below the first entry stays zero, so that generated code can compare with the top of an empty stack.
        if 1 + depth + more > self.lock_storage.len() {
            self.lock_storage.resize((1 + depth + more).next_power_of_two().max(FIRST_CAPACITY), 0);
            let storage = self.lock_storage.as_mut_ptr_range();
            self.context.lock_base.set(storage.start.wrapping_add(1));
            self.context.lock_top.set(storage.start.wrapping_add(1 + depth));
            self.context.lock_end.set(storage.end);
        }
    }

    /// There is room for the entry.
    pub(crate) fn push_lock(&self, object: Obj<'_>, is_repeated: bool) {
        let top = self.context.lock_top.get();
        assert!(top < self.context.lock_end.get());
        // SAFETY: `top` is inside the storage.
        unsafe { top.write(object.raw() | if is_repeated { REPEATED } else { 0 }) };
        self.context.lock_top.set(top.wrapping_add(1));
    }

    /// Locks an object that no other thread knows, as if that had been done before the entries from `depth` on. There
    /// is room for the entry.
    pub(crate) fn insert_private_lock(&self, depth: usize, object: Obj<'_>) {
        let was_locked = object.state().fetch_or(LOCKED, Relaxed) & LOCKED != 0;
        self.push_lock(object, was_locked);
        self.lock_entries()[depth..].windows(2).rev().for_each(|pair| pair[0].swap(&pair[1]));
    }

    /// Removes the object's highest entry, and tells whether that was its last. `None` if it has none.
    pub(super) fn pop_lock(&self, object: Obj<'_>) -> Option<bool> {
        let entries = self.lock_entries();
        let position = entries.iter().rposition(|entry| entry.get() & !REPEATED == object.raw())?;
        let was_last = entries[position].get() & REPEATED == 0;
        entries[position..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.context.lock_top.set(self.context.lock_top.get().wrapping_sub(1));
        Some(was_last)
    }
}
