//! When the metadata of unloadable classes calls for a collection. Their objects are too small to fill the heap first.

/// Metadata may double, and grow by at least this much, between collections. Less would collect more often at start-up.
const LEAST_GROWTH: usize = 8 << 20;

/// All sizes are in bytes.
#[derive(Default)]
pub struct Growth {
    size: usize,
    after_collection: usize,
    survivors: usize,
    /// The size when a collection was asked for, until it ends.
    at_request: Option<usize>,
}

impl Growth {
    /// Tells whether to ask for a collection.
    pub fn add(&mut self, bytes: usize) -> bool {
        self.size += bytes;
        let is_due = self.at_request.is_none() && self.size > self.after_collection + self.survivors.max(LEAST_GROWTH);
        if is_due {
            self.at_request = Some(self.size);
        }
        is_due
    }

    /// A collection has ended. What was defined while it ran has not shown that it lasts.
    pub fn restart(&mut self, freed: usize) {
        self.survivors = self.at_request.take().unwrap_or(self.survivors).saturating_sub(freed);
        self.size -= freed;
        self.after_collection = self.size;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASS: usize = 1 << 16;

    fn grow_until_due(growth: &mut Growth) {
        while !growth.add(CLASS) {}
    }

    #[test]
    fn garbage_stays_bounded_though_more_is_made_during_each_collection() {
        let mut growth = Growth::default();
        for _ in 0..50 {
            grow_until_due(&mut growth);
            let garbage = growth.size;
            assert!(!growth.add(2 * LEAST_GROWTH));
            assert!(growth.size < 6 * LEAST_GROWTH);
            growth.restart(garbage);
        }
    }

    #[test]
    fn classes_that_last_are_collected_ever_less_often() {
        let mut growth = Growth::default();
        for _ in 0..6 {
            grow_until_due(&mut growth);
            growth.restart(0);
        }
        assert!(growth.size >= 32 * LEAST_GROWTH);
    }
}
