//! The memory pools and their figures: now, at their peak, and around each generation's last cycle.

use std::time::Duration;

use parking_lot::Mutex;
use rjvm_collector::{Generation, GenerationStatistics};
use rjvm_runtime::vm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Metaspace,
    ClassSpace,
    Code,
    Old,
    Young,
}

/// Something for each pool, by its number.
pub type PerPool<T> = [T; Pool::ALL.len()];

/// Bytes, with `used <= committed <= max`.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: Option<usize>,
}

impl Usage {
    /// The figures are read while they change, so they are put in order here.
    fn new(used: usize, committed: usize, max: Option<usize>) -> Usage {
        let committed = committed.max(used);
        Usage { used, committed, max: max.map(|max| max.max(committed)) }
    }

    pub fn of_heap() -> Usage {
        let heap = vm().heap.statistics();
        Usage::new(heap.used, heap.committed, Some(heap.max))
    }

    /// The class space is a part of the metaspace, so it is not added again.
    pub fn outside_heap() -> Usage {
        let (metadata, code) = (Pool::Metaspace.usage(), Pool::Code.usage());
        Usage::new(metadata.used + code.used, metadata.committed + code.committed, None)
    }
}

/// One finished cycle.
#[derive(Clone, Copy)]
pub struct Cycle {
    pub generation: Generation,
    /// The generation's totals, this cycle included.
    pub totals: GenerationStatistics,
    /// Since the VM started.
    pub end: Duration,
    pub duration: Duration,
    pub paused: Duration,
    pub before: PerPool<Usage>,
    pub after: PerPool<Usage>,
}

static PEAKS: Mutex<PerPool<Usage>> = Mutex::new([Usage { used: 0, committed: 0, max: None }; _]);
static LAST_CYCLES: Mutex<[Option<Cycle>; 2]> = Mutex::new([None; 2]);

impl Pool {
    pub const ALL: [Pool; 5] = [Pool::Metaspace, Pool::ClassSpace, Pool::Code, Pool::Old, Pool::Young];

    /// HotSpot's, since dashboards match them as strings.
    pub fn name(self) -> &'static str {
        match self {
            Pool::Metaspace => "Metaspace",
            Pool::ClassSpace => "Compressed Class Space",
            Pool::Code => "CodeCache",
            Pool::Old => "ZGC Old Generation",
            Pool::Young => "ZGC Young Generation",
        }
    }

    pub fn generation(self) -> Option<Generation> {
        match self {
            Pool::Old => Some(Generation::Old),
            Pool::Young => Some(Generation::Young),
            _ => None,
        }
    }

    pub fn usage(self) -> Usage {
        let vm = vm();
        let usage = match (self, self.generation()) {
            (_, Some(generation)) => {
                let figures = totals(generation);
                Usage::new(figures.used, figures.committed, Some(vm.heap.config().max_size))
            }
            (Pool::Metaspace, _) => {
                let limit = Some(vm.options.flags.max_metaspace_size).filter(|&size| isize::try_from(size).is_ok());
                Usage::new(vm.classes.counts().metadata, 0, limit)
            }
            (Pool::ClassSpace, _) => Usage::new(vm.classes.counts().class_space, 0, None),
            _ => Usage::new(vm.execution.code.used(), 0, Some(vm.execution.code.capacity())),
        };
        self.raise_peak(usage);
        usage
    }

    /// The highest figures seen at a cycle's start or end, or by a reader.
    pub fn peak(self) -> Usage {
        self.raise_peak(self.usage())
    }

    pub fn reset_peak(self) {
        PEAKS.lock()[self as usize] = Usage::default();
    }

    fn raise_peak(self, usage: Usage) -> Usage {
        let peak = &mut PEAKS.lock()[self as usize];
        *peak = Usage::new(peak.used.max(usage.used), peak.committed.max(usage.committed), usage.max);
        *peak
    }

    /// What the pool held after its generation's last cycle. `None` outside the heap.
    pub fn usage_after_collection(self) -> Option<Usage> {
        let before_any = || Usage::new(0, 0, self.usage().max);
        Some(last_cycle(self.generation()?).map_or_else(before_any, |cycle| cycle.after[self as usize]))
    }
}

pub fn totals(generation: Generation) -> GenerationStatistics {
    let heap = vm().heap.statistics();
    if generation == Generation::Young { heap.young } else { heap.old }
}

pub fn last_cycle(generation: Generation) -> Option<Cycle> {
    LAST_CYCLES.lock()[generation as usize]
}

/// Notes that a cycle has just ended.
pub fn record_cycle(generation: Generation) -> Cycle {
    let (totals, after) = (totals(generation), Pool::ALL.map(Pool::usage));
    let before = Pool::ALL.map(|pool| {
        let now = after[pool as usize];
        let used = pool.generation().map_or(now.used, |generation| totals.last_start_used[generation as usize]);
        let before = Usage::new(used, now.committed, now.max);
        pool.raise_peak(before);
        before
    });
    let earlier = last_cycle(generation).map(|cycle| cycle.totals).unwrap_or_default();
    let (duration, paused) = (totals.cycle_time - earlier.cycle_time, totals.pause_time - earlier.pause_time);
    let cycle = Cycle { generation, totals, end: vm().started.elapsed(), duration, paused, before, after };
    LAST_CYCLES.lock()[generation as usize] = Some(cycle);
    cycle
}
