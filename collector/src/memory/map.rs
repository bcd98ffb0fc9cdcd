//! Which granules are taken, committed and dirty. Pure bookkeeping: the callers make the system calls.
//!
//! Small pages fill committed memory from below and everything else from above, so that the two seldom split each
//! other's gaps. Gaps cost address space only, since the heap's limit counts the granules in use.

use std::ops::Range;

use super::{GRANULE, REGION};

const PER_REGION: usize = REGION / GRANULE;
const _: () = assert!(PER_REGION == u32::BITS as usize);

/// One bit for each granule of a region.
#[derive(Clone, Copy, Default)]
struct Region {
    taken: u32,
    committed: u32,
    /// May hold bytes other than zero.
    dirty: u32,
}

impl Region {
    /// Free and committed.
    fn ready(self) -> u32 {
        !self.taken & self.committed
    }

    fn clean(self) -> u32 {
        self.ready() & !self.dirty
    }
}

/// A range that its holder owns, with the work that it needs before use.
#[derive(Debug)]
pub struct Extent {
    pub range: Range<usize>,
    /// Counted as committed already. Each lies within one region, and may reach beyond `range`.
    pub(super) uncommitted: Vec<Range<usize>>,
    pub dirty: Vec<Range<usize>>,
}

/// The state of the whole address range.
pub struct Map {
    /// Those past the end have never been touched.
    regions: Vec<Region>,
    limit: usize,
    committed: usize,
}

impl Map {
    pub fn new(size: usize) -> Self {
        Self { regions: Vec::new(), limit: size / REGION, committed: 0 }
    }

    /// In bytes.
    pub fn committed(&self) -> usize {
        self.committed
    }

    /// A free region, committed if possible.
    pub fn find_region(&self) -> Option<Range<usize>> {
        self.lowest_region(|region| region.ready() == u32::MAX).or_else(|| self.lowest_region(|r| r.taken == 0))
    }

    /// A region with no memory behind it.
    pub fn find_uncommitted_region(&self) -> Option<Range<usize>> {
        self.lowest_region(|region| region.taken | region.committed == 0)
    }

    /// A free run of `size` bytes, where it needs the least work.
    pub fn find_run(&self, size: usize) -> Option<Range<usize>> {
        let gaps = self.regions.iter().map(|region| if region.taken == 0 { 0 } else { region.ready() });
        (size < REGION)
            .then(|| first_run(gaps, size))
            .flatten()
            .or_else(|| self.highest_run(size, Region::clean))
            .or_else(|| self.highest_run(size, Region::ready))
            .or_else(|| first_run(self.all().map(|region| !region.taken), size))
    }

    /// The next part to zero in the `size` bytes that large objects will take next. It lies within one region.
    pub fn find_dirt(&self, size: usize) -> Option<Range<usize>> {
        let run = self.highest_run(size, Region::ready)?;
        let indices = (run.start / REGION..run.end.div_ceil(REGION)).rev();
        indices.flat_map(|index| runs(index, self.regions[index].ready() & self.regions[index].dirty)).next()
    }

    /// Free committed memory to give back: a whole region, or else, if `split`, part of one.
    pub fn find_surplus(&self, split: bool) -> Option<Range<usize>> {
        let ready = |index: usize| runs(index, self.regions[index].ready()).next();
        let indices = (0..self.regions.len()).rev();
        let whole = indices.clone().filter(|&index| self.regions[index].taken == 0).find_map(ready);
        whole.or_else(|| indices.filter(|_| split).find_map(ready))
    }

    fn all(&self) -> impl Iterator<Item = Region> {
        self.regions.iter().copied().chain(std::iter::repeat(Region::default())).take(self.limit)
    }

    fn lowest_region(&self, fits: impl Fn(Region) -> bool) -> Option<Range<usize>> {
        let index = self.all().take(self.regions.len() + 1).position(fits)?;
        Some(index * REGION..(index + 1) * REGION)
    }

    fn highest_run(&self, size: usize, usable: impl Fn(Region) -> u32) -> Option<Range<usize>> {
        let mirrored = first_run(self.regions.iter().rev().map(|&region| usable(region).reverse_bits()), size)?;
        let top = self.regions.len() * REGION;
        Some(top - mirrored.end..top - mirrored.start)
    }

    /// Takes a free range. An untouched region is committed whole, so that it can be a huge page.
    pub fn take(&mut self, range: Range<usize>) -> Extent {
        let (mut uncommitted, mut dirty) = (Vec::new(), Vec::new());
        self.update(&range, |index, region, mask| {
            debug_assert_eq!(region.taken & mask, 0);
            let missing = if region.committed | region.taken == 0 { u32::MAX } else { mask & !region.committed };
            uncommitted.extend(runs(index, missing));
            dirty.extend(runs(index, mask & region.dirty));
            region.taken |= mask;
            region.committed |= missing;
        });
        Extent { range, uncommitted, dirty }
    }

    /// Frees a taken range.
    pub fn release(&mut self, range: &Range<usize>, is_zero: bool) {
        self.update(range, |_, region, mask| {
            region.taken &= !mask;
            region.dirty = if is_zero { region.dirty & !mask } else { region.dirty | mask };
        });
    }

    /// Records that `range` has no memory behind it.
    pub fn uncommit(&mut self, range: &Range<usize>) {
        self.update(range, |_, region, mask| region.committed &= !mask);
    }

    /// Shows `change` each region that `range` overlaps, with its index and the granules concerned.
    fn update(&mut self, range: &Range<usize>, mut change: impl FnMut(usize, &mut Region, u32)) {
        let end = range.end.div_ceil(REGION);
        self.regions.resize(self.regions.len().max(end), Region::default());
        for index in range.start / REGION..end {
            let first = range.start.saturating_sub(index * REGION) / GRANULE;
            let last = (range.end - index * REGION).min(REGION) / GRANULE;
            let region = &mut self.regions[index];
            self.committed -= region.committed.count_ones() as usize * GRANULE;
            change(index, region, u32::MAX >> (PER_REGION - (last - first)) << first);
            self.committed += region.committed.count_ones() as usize * GRANULE;
        }
    }
}

/// The first `size` bytes of consecutive granules in a sequence of regions' masks.
fn first_run(masks: impl Iterator<Item = u32>, size: usize) -> Option<Range<usize>> {
    let mut open = 0..0;
    for run in masks.enumerate().flat_map(|(index, mask)| runs(index, mask)) {
        open = if run.start == open.end { open.start..run.end } else { run };
        if open.len() >= size {
            return Some(open.start..open.start + size);
        }
    }
    None
}

/// The byte ranges of the runs of ones in the mask of region `index`.
fn runs(index: usize, mask: u32) -> impl Iterator<Item = Range<usize>> {
    let mut mask = u64::from(mask);
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        let end = first + (mask >> first).trailing_ones() as usize;
        mask &= u64::MAX << end;
        Some(index * REGION + first * GRANULE..index * REGION + end * GRANULE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_run(map: &mut Map, granules: usize) -> Extent {
        let range = map.find_run(granules * GRANULE).unwrap();
        map.take(range)
    }

    #[test]
    fn large_objects_pack_across_regions() {
        let mut map = Map::new(64 * REGION);
        (0..32).for_each(|_| drop(take_run(&mut map, 17)));
        assert_eq!(map.committed(), 17 * REGION);
    }

    #[test]
    fn only_reused_memory_is_dirty() {
        let mut map = Map::new(8 * REGION);
        let first = take_run(&mut map, 32);
        assert_eq!((first.uncommitted.len(), first.dirty.len()), (1, 0));
        map.release(&first.range, false);
        let second = take_run(&mut map, 40);
        assert_eq!(second.dirty, [first.range]);
        assert_eq!(second.uncommitted.len(), 1);
    }

    #[test]
    fn large_objects_get_what_was_zeroed_for_them() {
        let mut map = Map::new(8 * REGION);
        let all = take_run(&mut map, 8 * 32).range;
        map.release(&all, false);
        while let Some(part) = map.find_dirt(3 * REGION) {
            map.release(&part, true);
        }
        assert_eq!(map.find_region(), Some(0..REGION));
        assert!(take_run(&mut map, 3 * 32).dirty.is_empty());
        assert!(!take_run(&mut map, 32).dirty.is_empty());
    }

    #[test]
    fn a_region_in_use_is_split_only_on_request() {
        let mut map = Map::new(8 * REGION);
        take_run(&mut map, 5);
        assert_eq!(map.find_surplus(false), None);
        assert_eq!(map.find_surplus(true), Some(5 * GRANULE..REGION));
    }
}
