//! The table of interned strings. It holds them weakly, and drops dead entries before it would grow.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use parking_lot::{Mutex, MutexGuard};

use super::strings::Text;
use crate::{Handle, JavaResult, Obj, Thread, Weak, vm};

/// More shards shorten the time for which a growing one is locked.
const SHARDS: usize = 64;

pub struct StringTable {
    hasher: DefaultHashBuilder,
    /// Never locked across a safepoint.
    shards: [Mutex<HashTable<Entry>>; SHARDS],
}

struct Entry {
    hash: u64,
    string: Weak,
}

impl Default for StringTable {
    fn default() -> StringTable {
        StringTable { hasher: Default::default(), shards: std::array::from_fn(|_| Default::default()) }
    }
}

impl StringTable {
    fn shard(&self, text: &Text<'_>) -> (u64, MutexGuard<'_, HashTable<Entry>>) {
        let hash = self.hasher.hash_one(text);
        (hash, self.shards[(hash >> 32) as usize % SHARDS].lock())
    }
}

fn find<'t>(shard: &HashTable<Entry>, thread: &'t Thread, hash: u64, text: &Text<'_>) -> Option<Obj<'t>> {
    let same_hash = shard.iter_hash(hash).filter(|entry| entry.hash == hash);
    same_hash.filter_map(|entry| entry.string.get(thread)).find(|string| string.text() == *text)
}

impl Thread {
    /// `String.intern`.
    pub fn intern(&mut self, string: Handle) -> JavaResult<Handle> {
        let text = string.get(self).text();
        let (hash, mut shard) = vm().strings.shard(&text);
        if let Some(found) = find(&shard, self, hash, &text) {
            return Ok(found.handle());
        }
        if shard.len() == shard.capacity() {
            shard.retain(|entry| !entry.string.is_cleared());
            let room = shard.len();
            shard.shrink_to(2 * room, |entry| entry.hash);
            shard.reserve(room, |entry| entry.hash);
        }
        shard.insert_unique(hash, Entry { hash, string: Weak::new(string.get(self)) }, |entry| entry.hash);
        Ok(string)
    }

    pub fn intern_modified_utf8(&mut self, bytes: &[u8]) -> JavaResult<Handle> {
        let text = Text::from_modified_utf8(bytes);
        let (hash, shard) = vm().strings.shard(&text);
        if let Some(found) = find(&shard, self, hash, &text) {
            return Ok(found.handle());
        }
        drop(shard);
        let string = self.new_text(&text)?;
        self.intern(string)
    }
}
