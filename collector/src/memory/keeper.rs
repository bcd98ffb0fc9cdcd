//! The keeper thread, which takes page faults and long zeroing off the mutators' path, and gives idle memory back.
//!
//! It takes a range like any allocator, works on it with no lock held, and releases it. So nobody waits for it.

use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::map::{Extent, LONG_RUN};
use super::supply::Stock;
use super::{GRANULE, REGION};
use crate::Heap;
use crate::page::Kind;

/// The most memory that is committed ahead of the mutators.
const MAX_AHEAD: usize = 64 << 20;
/// A program that has used this much, or has run until `START_UP`, is no short script. So the whole minimum heap is
/// committed for it.
const WARM: usize = 32 << 20;
/// A service has no requests to hold up yet, so the keeper need not wait for a spare core.
const START_UP: Range<Duration> = Duration::from_millis(100)..Duration::from_secs(1);
/// How long the keeper rests after the system refused memory.
const REFUSAL_REST: Duration = Duration::from_secs(1);
/// How often it looks for a spare core during a cycle.
const CROWDED_REST: Duration = Duration::from_millis(2);

/// What the mutators have asked for lately.
pub(super) struct Demand {
    has_keeper: bool,
    /// The most memory in use since `since`.
    peak: usize,
    since: Instant,
    /// Committed memory above this is idle.
    keep: usize,
    /// The largest recent object, fading.
    largest: usize,
    /// Whether room for another may need to be committed and zeroed.
    expects_large: bool,
}

impl Demand {
    pub fn new() -> Self {
        Self { has_keeper: false, peak: 0, since: Instant::now(), keep: usize::MAX, largest: 0, expects_large: false }
    }

    pub fn record(&mut self, kind: Kind, size: usize, used: usize) {
        self.peak = self.peak.max(used);
        if kind == Kind::Large && size >= LONG_RUN {
            // A growing table doubles, and gives no hint that another such object will come.
            self.expects_large |= size <= self.largest;
            self.largest = size.max(self.largest - self.largest / 128);
        }
    }
}

enum Chore {
    /// Commit and zero.
    Prepare(Extent),
    Uncommit(Range<usize>),
}

impl Heap {
    /// The memory that should be committed when `used` is in use.
    fn commit_goal(&self, used: usize) -> usize {
        (used + (used / 4).clamp(REGION, MAX_AHEAD)).min(self.supply.capacity())
    }

    fn is_starting_up(&self) -> bool {
        START_UP.contains(&self.created.elapsed())
    }

    /// What to commit now. After start-up, the rest of the minimum heap waits for a spare core.
    fn present_goal(&self) -> usize {
        let (used, minimum) = (self.supply.used(), self.config.min_size.min(self.supply.capacity()));
        let goal = self.commit_goal(used);
        let is_wanted = goal < minimum && (used >= WARM || self.created.elapsed() >= START_UP.start);
        if is_wanted && (self.is_starting_up() || self.has_cores_for(1)) { minimum } else { goal }
    }

    fn has_chores(&self, stock: &Stock) -> bool {
        let committed = stock.map.committed();
        let is_short = committed + REGION <= self.present_goal();
        is_short || committed > self.config.max_size || stock.demand.expects_large
    }

    /// Taking a mutator's core for a chore is no better than leaving it the chore. But only the keeper holds the limit.
    fn should_stand_back(&self, stock: &Stock) -> bool {
        stock.map.committed() <= self.config.max_size && !self.is_starting_up() && self.is_crew_using_spare_cores()
    }

    pub(super) fn wake_keeper(&self) {
        let mut stock = self.supply.stock.lock();
        let has_chores = self.has_chores(&stock) && !self.should_stand_back(&stock);
        let is_running = std::mem::replace(&mut stock.demand.has_keeper, true);
        drop(stock);
        // Without a keeper, each allocator commits for itself.
        if !is_running && !self.spawn("ZKeeper", Self::keep_memory) {
            self.supply.stock.lock().demand.has_keeper = false;
        } else if has_chores {
            self.supply.keeper_wanted.notify_one();
        }
    }

    /// Commits the initial heap now.
    pub(crate) fn pre_touch(&self) {
        let mut stock = self.supply.stock.lock();
        while stock.map.committed() < self.config.initial_size
            && let Some(region) = stock.map.find_uncommitted_region()
        {
            let chore = Chore::Prepare(stock.map.take(region));
            if !self.perform(&mut stock, chore) {
                break;
            }
        }
    }

    fn keep_memory(&'static self) {
        let mut stock = self.supply.stock.lock();
        loop {
            let is_early = self.created.elapsed() < START_UP.start;
            if self.has_chores(&stock) && self.should_stand_back(&stock) {
                MutexGuard::unlocked(&mut stock, || std::thread::sleep(CROWDED_REST));
                continue;
            }
            if let Some(chore) = self.next_chore(&mut stock) {
                let is_done = self.perform(&mut stock, chore);
                MutexGuard::unlocked(&mut stock, || match is_done {
                    true if self.is_starting_up() => {}
                    true => _ = self.breathe(1),
                    false => std::thread::sleep(REFUSAL_REST),
                });
                continue;
            }
            if is_early {
                self.supply.keeper_wanted.wait_until(&mut stock, self.created + START_UP.start);
                continue;
            }
            stock.demand.keep = usize::MAX;
            let period = self.config.uncommit_delay.map(|delay| delay.max(Duration::from_millis(100)));
            match period.and_then(|period| stock.demand.since.checked_add(period)) {
                Some(end) if end <= Instant::now() => {
                    let demand = &mut stock.demand;
                    demand.keep = self.commit_goal(demand.peak).max(self.config.min_size);
                    (demand.peak, demand.since) = (self.supply.used(), Instant::now());
                }
                Some(end) => drop(self.supply.keeper_wanted.wait_until(&mut stock, end)),
                None => self.supply.keeper_wanted.wait(&mut stock),
            }
        }
    }

    fn next_chore(&self, stock: &mut Stock) -> Option<Chore> {
        let (committed, goal) = (stock.map.committed(), self.present_goal());
        let is_over_limit = committed > self.config.max_size;
        let is_expected = stock.demand.expects_large && self.supply.available() >= 2 * stock.demand.largest;
        let size = stock.demand.largest.next_multiple_of(GRANULE);
        let run = is_expected.then(|| stock.map.find_run_to_prepare(size)).flatten().unwrap_or_default();
        if (is_over_limit || committed.saturating_sub(REGION) >= stock.demand.keep.max(goal))
            && let Some(surplus) = stock.map.find_surplus(is_over_limit, &run)
        {
            return Some(Chore::Uncommit(stock.map.take(surplus).range));
        }
        if let Some(part) = stock.map.find_unprepared(&run) {
            return Some(Chore::Prepare(stock.map.take(part)));
        }
        if std::mem::take(&mut stock.demand.expects_large) {
            return self.next_chore(stock);
        }
        let region = (committed + REGION <= goal).then(|| stock.map.find_uncommitted_region())??;
        Some(Chore::Prepare(stock.map.take(region)))
    }

    /// False if the system refused memory.
    fn perform(&self, stock: &mut MutexGuard<'_, Stock>, chore: Chore) -> bool {
        match chore {
            Chore::Prepare(extent) => {
                let is_done = MutexGuard::unlocked(stock, || self.prepare(&extent));
                stock.map.release(&extent.range, is_done);
                is_done
            }
            Chore::Uncommit(range) => {
                MutexGuard::unlocked(stock, || self.views.uncommit(range.clone()));
                stock.map.uncommit(&range);
                stock.map.release(&range, true);
                true
            }
        }
    }

    /// Uncommits some free memory away from `spared`, on the caller's thread. False if there is none.
    pub(super) fn give_back_surplus(&self, spared: &Range<usize>) -> bool {
        let mut stock = self.supply.stock.lock();
        let Some(surplus) = stock.map.find_surplus(true, spared) else { return false };
        let chore = Chore::Uncommit(stock.map.take(surplus).range);
        self.perform(&mut stock, chore)
    }

    fn prepare(&self, extent: &Extent) -> bool {
        let is_committed = self.commit_parts(extent, || false);
        if is_committed {
            self.zero(extent);
            self.views.populate(self.good_view(self.nursery), extent.range.clone());
        }
        is_committed
    }

    /// Zeroes what is dirty in `extent`. The caller need not hold off pauses.
    pub(crate) fn zero(&self, extent: &Extent) {
        extent.dirty.iter().for_each(|part| self.views.zero(self.good_view(self.nursery), part.clone()));
    }
}
