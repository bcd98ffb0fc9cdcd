//! The rules that start cycles, over what has been measured. Pure arithmetic: the caller brings the clock.
//!
//! Two aims pull against each other. A cycle must start early enough to end before memory does, even if the worst
//! recent burst comes again. And while there is room, the heap should be no larger than keeps the collector cheap.

use std::time::{Duration, Instant};

use super::select::Selection;
use crate::{Cause, Config, Generation};

const MB: f64 = (1 << 20) as f64;
/// The shortest time over which an allocation rate is measured, in seconds.
const WINDOW: f64 = 0.02;
/// The time in which a burst is half forgotten, in seconds.
const BURST_MEMORY: f64 = 10.0;
/// How much longer than expected a cycle may take without a stall.
const SAFETY: f64 = 1.5;
/// The share of the heap that is kept free beyond that.
const MARGIN: f64 = 0.05;
/// The margin also holds this many of the largest recent object, since free memory is not all in one piece.
const GAPS: f64 = 4.0;
/// Until this many young cycles have been timed, each starts at a further such share of the heap.
const WARMUP_CYCLES: u32 = 3;
const WARMUP_STEP: f64 = 0.15;
/// Eden grows until young cycles take about this share of a core.
const YOUNG_DUTY: f64 = 0.05;
/// Eden's least size, and what it may grow to whatever the live set.
const EDEN: std::ops::Range<f64> = 24.0 * MB..512.0 * MB;
/// The old generation may always grow by this much between its cycles, if there is room.
const OLD_GROWTH: f64 = 48.0 * MB;
/// Dead old objects may hold files or native memory, so an old cycle runs at the latest when young ones have cost this
/// many times as much.
const YOUNG_PER_OLD: f64 = 10.0;
/// What an old cycle is taken to cost at least: this much, and as much again for each two MiB.
const LEAST_OLD_TIME: f64 = 0.002;
/// The most time that goes to collecting an idle heap.
const PROACTIVE_DUTY: f64 = 0.01;

/// Bytes in use, and the most that should be.
#[derive(Clone, Copy)]
pub struct Usage {
    pub used: usize,
    pub old: usize,
    pub limit: usize,
}

/// Sizes are in bytes and times in seconds.
pub struct Forecast {
    initial_size: f64,
    max_young_size: f64,
    safety: f64,
    window_start: Instant,
    window_bytes: f64,
    /// The highest recent allocation rate, fading.
    burst_rate: f64,
    /// The largest recent page, fading.
    largest: f64,
    young_start: Instant,
    /// Since `young_start`.
    allocated: f64,
    /// Between the starts of the last two young cycles.
    last_eden: f64,
    mean_rate: f64,
    young_cycles: u32,
    /// The longest recent young cycle, fading, and the mean CPU time of one.
    young_worst: f64,
    young_cost: f64,
    /// The CPU time of the young cycles since the last old one.
    young_work: f64,
    young_live: f64,
    /// The share of what is allocated that gets promoted.
    promoted_share: f64,
    is_old_running: bool,
    old_time: f64,
    /// What the last old cycle left in the old generation.
    old_after: f64,
}

impl Forecast {
    pub fn new(config: &Config, now: Instant) -> Self {
        Self {
            initial_size: config.initial_size as f64,
            max_young_size: config.max_young_size.map_or(f64::INFINITY, |size| size as f64),
            safety: SAFETY * config.caution,
            window_start: now,
            window_bytes: 0.0,
            burst_rate: 0.0,
            largest: 0.0,
            young_start: now,
            allocated: 0.0,
            last_eden: 0.0,
            mean_rate: 0.0,
            young_cycles: 0,
            young_worst: 0.0,
            young_cost: 0.0,
            young_work: 0.0,
            young_live: 0.0,
            promoted_share: 0.0,
            is_old_running: false,
            old_time: 0.0,
            old_after: 0.0,
        }
    }

    pub fn allocated(&mut self, bytes: usize, now: Instant) {
        self.allocated += bytes as f64;
        self.window_bytes += bytes as f64;
        let window = (now - self.window_start).as_secs_f64();
        if window >= WINDOW {
            let remembered = (-window / BURST_MEMORY).exp2();
            self.burst_rate = (self.window_bytes / window).max(self.burst_rate * remembered);
            self.largest *= remembered;
            (self.window_start, self.window_bytes) = (now, 0.0);
        }
        self.largest = self.largest.max(bytes as f64);
    }

    pub fn cycle_started(&mut self, generation: Generation, now: Instant) {
        if generation == Generation::Young {
            self.last_eden = self.allocated;
            self.mean_rate = self.allocated / (now - self.young_start).as_secs_f64().max(f64::EPSILON);
            (self.young_start, self.allocated) = (now, 0.0);
        } else {
            self.is_old_running = true;
        }
    }

    pub fn cycle_ended(&mut self, generation: Generation, time: Duration, selection: &Selection, usage: Usage) {
        let time = time.as_secs_f64();
        if generation == Generation::Young {
            self.young_cycles = self.young_cycles.saturating_add(1);
            self.young_worst = time.max(0.8 * self.young_worst);
            self.young_live = (selection.live - selection.promoted) as f64;
            // A cycle with little eden says little about the share.
            let weight = self.last_eden / (self.last_eden + EDEN.start) / 2.0;
            let share = (selection.promoted as f64 / self.last_eden.max(1.0)).min(1.0);
            self.promoted_share += weight * (share - self.promoted_share);
        } else {
            (self.is_old_running, self.young_work) = (false, 0.0);
            self.old_time = time.max(0.5 * self.old_time);
            self.old_after = usage.old as f64;
        }
    }

    /// A young cycle took this much CPU time. A worker that rests makes a cycle longer, but no dearer.
    pub fn young_cycle_cost(&mut self, cost: Duration) {
        self.young_cost = f64::midpoint(self.young_cost, cost.as_secs_f64());
        self.young_work += cost.as_secs_f64();
    }

    /// Why a young cycle should start now, if it should. One reason is that only a young cycle can start an old one.
    pub fn young_cause(&self, usage: Usage) -> Option<Cause> {
        let (used, limit) = (usage.used as f64, usage.limit as f64);
        let free = (limit - used).max(0.0);
        // A young cycle can free little more than was allocated since the last.
        let is_worthwhile = self.allocated >= (free / 4.0).max(limit / 100.0);
        let is_warming = self.young_cycles < WARMUP_CYCLES;
        let rules = [
            (Cause::ALLOCATION_RATE, is_worthwhile && free <= self.headroom(limit)),
            (Cause::ALLOCATION_RATE, !self.is_old_running && self.is_old_urgent(usage)),
            (Cause::WARMUP, is_warming && self.allocated >= f64::from(self.young_cycles + 1) * WARMUP_STEP * limit),
            (Cause::HIGH_USAGE, self.allocated >= self.eden_size(usage) && used >= self.initial_size),
            (Cause::HIGH_USAGE, self.allocated >= self.max_young_size),
        ];
        rules.into_iter().find_map(|(cause, holds)| holds.then_some(cause))
    }

    /// What mutators may allocate while a young cycle runs, and a margin that leaves gaps for large objects.
    fn headroom(&self, limit: f64) -> f64 {
        self.burst_rate * self.young_worst * self.safety + (GAPS * self.largest).clamp(MARGIN * limit, limit / 4.0)
    }

    /// How much is allocated between young cycles while the heap has room to grow.
    fn eden_size(&self, usage: Usage) -> f64 {
        let live = usage.old as f64 + self.young_live;
        (self.mean_rate * self.young_cost / YOUNG_DUTY).clamp(EDEN.start, EDEN.end.max(live))
    }

    /// Whether the young cycle that starts now should start an old one.
    pub fn is_old_due(&self, usage: Usage) -> bool {
        let (old, limit) = (usage.old as f64, usage.limit as f64);
        let (growth, room) = (old - self.old_after, (limit - self.old_after).max(0.0));
        let tolerated = self.old_after.max(OLD_GROWTH).max((self.initial_size - self.old_after) / 3.0).min(room / 3.0);
        let cost = self.old_time.max(LEAST_OLD_TIME * (1.0 + old / (2.0 * MB)));
        growth > tolerated || self.young_work > YOUNG_PER_OLD * cost || self.is_old_urgent(usage)
    }

    /// Whether promotion would crowd out eden before an old cycle that starts now has ended.
    fn is_old_urgent(&self, usage: Usage) -> bool {
        let (old, limit) = (usage.old as f64, usage.limit as f64);
        let meanwhile = self.burst_rate * (self.young_worst + self.old_time) * self.safety;
        let promoted = self.promoted_share * (self.allocated + meanwhile);
        // What this young cycle promotes can only be freed by the next old cycle.
        let growth = old + self.promoted_share * self.allocated - self.old_after;
        old + promoted + self.headroom(limit) >= limit && growth > ((limit - self.old_after) / 6.0).max(limit / 100.0)
    }

    /// How long the collector stays idle before it looks for garbage that keeps memory from being given back.
    pub fn proactive_delay(&self, uncommit_delay: Duration) -> Duration {
        uncommit_delay.max(Duration::from_secs_f64((self.old_time / PROACTIVE_DUTY).max(1.0)))
    }

    /// Whether the heap is large enough for that to matter.
    pub fn could_shrink(&self, usage: Usage) -> bool {
        usage.used as f64 > self.initial_size.max(EDEN.start / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    /// A forecast that has timed young cycles of 100 ms, at `rate` MiB a second.
    fn warmed(initial: usize, rate: usize) -> (Forecast, Instant) {
        let mut now = Instant::now();
        let mut forecast = Forecast::new(&Config { initial_size: initial * MIB, ..Config::new(1000 * MIB) }, now);
        for _ in 0..WARMUP_CYCLES {
            for _ in 0..rate {
                now += Duration::from_secs(1) / rate as u32;
                forecast.allocated(MIB, now);
            }
            forecast.cycle_started(Generation::Young, now);
            forecast.cycle_ended(Generation::Young, Duration::from_millis(100), &Selection::default(), usage(0, 0));
            forecast.young_cycle_cost(Duration::from_millis(100));
        }
        (forecast, now)
    }

    fn usage(used: usize, old: usize) -> Usage {
        Usage { used: used * MIB, old: old * MIB, limit: 1000 * MIB }
    }

    /// The MiB in use at which a cycle starts, when they come slowly.
    fn trigger((mut forecast, mut now): (Forecast, Instant)) -> usize {
        let starts = |&used: &usize| {
            now += Duration::from_millis(1);
            forecast.allocated(MIB, now);
            forecast.young_cause(usage(used, 0)).is_some()
        };
        (1..).find(starts).unwrap()
    }

    #[test]
    fn a_fixed_heap_is_filled_up_to_the_headroom() {
        assert!((780..=820).contains(&trigger(warmed(1000, 100))));
    }

    #[test]
    fn a_burst_is_remembered() {
        assert!(trigger(warmed(1000, 3000)) < 550);
    }

    #[test]
    fn more_caution_starts_a_cycle_sooner() {
        let (forecast, now) = warmed(1000, 100);
        assert!(trigger((Forecast { safety: 2.0 * SAFETY, ..forecast }, now)) < 750);
    }

    #[test]
    fn a_growing_heap_follows_the_cost_of_its_cycles() {
        assert_eq!(trigger(warmed(0, 1)), 24);
        assert_eq!(trigger(warmed(0, 1000)), 512);
    }

    #[test]
    fn cycles_that_are_long_only_for_their_rests_keep_eden_small() {
        let (mut forecast, now) = warmed(0, 1000);
        (0..20).for_each(|_| forecast.young_cycle_cost(Duration::from_millis(2)));
        assert!((40..=41).contains(&trigger((forecast, now))));
    }

    #[test]
    fn an_eden_that_survives_calls_for_an_old_cycle_in_time() {
        let (mut forecast, now) = warmed(1000, 500);
        forecast.cycle_ended(Generation::Old, Duration::from_millis(200), &Selection::default(), usage(400, 400));
        (0..300).for_each(|_| forecast.allocated(MIB, now));
        assert_eq!(forecast.young_cause(usage(700, 400)), None);
        forecast.promoted_share = 1.0;
        assert!(forecast.young_cause(usage(700, 400)).is_some() && forecast.is_old_due(usage(700, 400)));
    }

    #[test]
    fn an_old_generation_that_stands_still_is_collected_now_and_then() {
        let (mut forecast, _) = warmed(0, 100);
        forecast.cycle_ended(Generation::Old, Duration::from_millis(50), &Selection::default(), usage(10, 10));
        let is_due = |_: &u32| {
            forecast.young_cycle_cost(Duration::from_millis(3));
            forecast.is_old_due(usage(50, 10))
        };
        assert_eq!((1..).find(is_due), Some(167));
    }

    #[test]
    fn an_old_cycle_waits_for_the_old_generation_to_grow() {
        let (mut forecast, _) = warmed(0, 100);
        forecast.cycle_ended(Generation::Old, Duration::from_secs(1), &Selection::default(), usage(100, 100));
        assert!(!forecast.is_old_due(usage(300, 150)));
        assert!(forecast.is_old_due(usage(300, 210)));
    }
}
