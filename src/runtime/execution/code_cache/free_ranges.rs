//! Best-fit allocation of ranges of numbers. Neighbouring free ranges are always merged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct FreeRanges {
    end_by_start: BTreeMap<usize, usize>,
    /// The same ranges, as length and start.
    by_length: BTreeSet<(usize, usize)>,
}

impl FreeRanges {
    /// Takes the start of the smallest range that is long enough.
    pub fn take(&mut self, length: usize) -> Option<Range<usize>> {
        let &(available, start) = self.by_length.range((length, 0)..).next()?;
        self.remove(start..start + available);
        if available > length {
            self.insert(start + length..start + available);
        }
        Some(start..start + length)
    }

    /// Frees a range, none of which is free.
    pub fn give(&mut self, mut range: Range<usize>) {
        if let Some((&start, &end)) = self.end_by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.end_by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range);
    }

    fn insert(&mut self, range: Range<usize>) {
        self.end_by_start.insert(range.start, range.end);
        self.by_length.insert((range.len(), range.start));
    }

    fn remove(&mut self, range: Range<usize>) {
        self.end_by_start.remove(&range.start);
        self.by_length.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::FreeRanges;

    #[test]
    fn the_smallest_hole_is_used_and_neighbours_merge() {
        let mut free = FreeRanges::default();
        free.give(0..100);
        let [a, b, c, d] = [30, 10, 20, 10].map(|length| free.take(length).unwrap());
        assert_eq!(free.take(31), None);
        free.give(a);
        free.give(c);
        assert_eq!(free.take(20), Some(40..60));
        for range in [d, 40..60, b] {
            free.give(range);
        }
        assert_eq!(free.take(100), Some(0..100));
    }
}
