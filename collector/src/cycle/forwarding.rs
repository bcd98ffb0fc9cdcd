//! Forwarding tables, which are kept beside the heap so that a page can be reused as soon as it is evacuated.
//!
//! A table owns its page's mark bits. Only the spans that have a bit set get an entry, found by their rank among those,
//! so nothing is hashed, and a table's size follows the live objects.
//! Invariant: a table lives until its generation's next Process has ended with a rendezvous. By then no slot has the
//! color that leads to it, and no thread is in a barrier that saw one.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use crate::memory::{Bitmap, REGION, Table, WORD, set_bits};
use crate::page::Page;
use crate::protocol::forward::{Entries, UNMARKED};
use crate::{Access, Generation};

const GROUPS: usize = REGION / Bitmap::SPAN / 64;

/// 64 spans of a page.
#[derive(Clone, Copy, Default)]
struct Group {
    /// Which of them have an entry.
    spans: u64,
    first_entry: usize,
}

/// A span that has an entry.
#[derive(Clone, Copy)]
pub struct Span {
    pub index: usize,
    pub start: usize,
}

/// Where a page's survivors go.
#[derive(Clone, Copy)]
pub struct Destination {
    pub generation: Generation,
    pub age: u8,
}

/// The table of one page in the relocation set.
pub struct Forwarding {
    /// Describes another page once this one is evacuated.
    pub page: &'static Page,
    pub start: usize,
    pub generation: Generation,
    pub destination: Destination,
    pub entries: Entries,
    groups: [Group; GROUPS],
}

impl Forwarding {
    /// Takes the page's bits out of `marks`.
    pub fn new(page: &'static Page, destination: Destination, marks: &Bitmap) -> Self {
        let start = page.range().start;
        let (mut groups, mut words) = ([Group::default(); GROUPS], Vec::new());
        marks.take_words(page.range(), |offset, bits| {
            let span = (offset - start) / Bitmap::SPAN;
            let group = &mut groups[span / 64];
            if group.spans == 0 {
                group.first_entry = words.len();
            }
            group.spans |= 1 << (span % 64);
            words.push(bits);
        });
        Self { page, start, generation: page.generation(), destination, entries: Entries::new(&words), groups }
    }

    /// The span of the object at `offset`.
    #[inline(always)]
    pub fn span(&self, offset: usize) -> Span {
        let span = offset % REGION / Bitmap::SPAN;
        let (group, bit) = (self.groups[span / 64], 1 << (span % 64));
        assert!(group.spans & bit != 0, "{UNMARKED}");
        let index = group.first_entry + (group.spans & (bit - 1)).count_ones() as usize;
        Span { index, start: offset - offset % Bitmap::SPAN }
    }

    /// Where the object at `offset` went, if that is settled.
    #[inline(always)]
    pub fn get(&self, offset: usize) -> Option<usize> {
        Some(self.entries.get(self.span(offset).index)?.of(offset % Bitmap::SPAN / WORD))
    }

    /// In the order of their addresses.
    pub fn spans(&self) -> Vec<Span> {
        let groups = self.groups.iter().enumerate();
        let positions = groups.flat_map(|(index, group)| set_bits(group.spans).map(move |bit| index * 64 + bit));
        positions
            .zip(0..)
            .map(|(position, index)| Span { index, start: self.start + position * Bitmap::SPAN })
            .collect()
    }
}

/// One generation's tables, by region.
pub struct ForwardingIndex {
    by_region: Table<AtomicPtr<Forwarding>>,
    owned: Mutex<Vec<Arc<Forwarding>>>,
}

impl ForwardingIndex {
    pub fn new(heap_size: usize) -> io::Result<Self> {
        // SAFETY: zero is a null pointer.
        Ok(Self { by_region: unsafe { Table::new(heap_size / REGION)? }, owned: Mutex::default() })
    }

    /// The table for the target of a stale reference that `_holder` has loaded.
    #[inline(always)]
    pub fn table<'t>(&self, offset: usize, _holder: &'t Access) -> Option<&'t Forwarding> {
        // SAFETY: `clear` comes after a rendezvous, which waits for the holder's borrow to end.
        unsafe { self.by_region[offset / REGION].load(Acquire).as_ref() }
    }

    pub fn insert(&self, table: Forwarding) {
        let table = Arc::new(table);
        self.by_region[table.start / REGION].store(Arc::as_ptr(&table).cast_mut(), Release);
        self.owned.lock().push(table);
    }

    /// The tables, in the order in which they were inserted.
    pub fn tables(&self) -> Vec<Arc<Forwarding>> {
        self.owned.lock().clone()
    }

    /// Drops the tables. No thread may still hold a stale reference of this generation.
    pub fn clear(&self) {
        for table in self.owned.lock().drain(..) {
            self.by_region[table.start / REGION].store(std::ptr::null_mut(), Release);
        }
    }
}
