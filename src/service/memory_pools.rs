//! The memory pools and their figures: now, at their peak, and around the last collection of each kind.

use std::time::Duration;

use parking_lot::Mutex;
use rjvm_collector::{Activity, Collector, Totals};
use rjvm_runtime::vm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Metaspace,
    ClassSpace,
    Code,
    Old,
    Survivor,
    /// Eden, or the whole young generation if that has no survivor space.
    Young,
}

/// Something for each pool, by its number.
pub type PerPool<T> = [T; Pool::KINDS.len()];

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

/// One finished collection.
#[derive(Clone, Copy)]
pub struct Cycle {
    pub activity: Activity,
    /// By activity, this collection included.
    pub totals: [Totals; 3],
    /// Since the VM started.
    pub end: Duration,
    pub duration: Duration,
    pub paused: Duration,
    pub before: PerPool<Usage>,
    pub after: PerPool<Usage>,
}

static PEAKS: Mutex<PerPool<Usage>> = Mutex::new([Usage { used: 0, committed: 0, max: None }; _]);
static LAST_CYCLES: Mutex<[Option<Cycle>; 3]> = Mutex::new([None; 3]);

impl Pool {
    const KINDS: [Pool; 6] = [Pool::Metaspace, Pool::ClassSpace, Pool::Code, Pool::Old, Pool::Survivor, Pool::Young];

    /// The pools that the collector in use has.
    pub fn all() -> Vec<Pool> {
        Pool::KINDS.into_iter().filter(|pool| !pool.name().is_empty()).collect()
    }

    /// HotSpot's, since dashboards match them as strings. Empty if the collector has no such pool.
    pub fn name(self) -> &'static str {
        let [young, survivor, old] = match collector() {
            Collector::Z => ["ZGC Young Generation", "", "ZGC Old Generation"],
            Collector::Serial => ["Eden Space", "Survivor Space", "Tenured Gen"],
            Collector::Parallel => ["PS Eden Space", "PS Survivor Space", "PS Old Gen"],
            Collector::ConcMarkSweep => ["Par Eden Space", "Par Survivor Space", "CMS Old Gen"],
            Collector::G1 => ["G1 Eden Space", "G1 Survivor Space", "G1 Old Gen"],
            Collector::Shenandoah => ["", "", "Shenandoah"],
        };
        ["Metaspace", "Compressed Class Space", "CodeCache", old, survivor, young][self as usize]
    }

    /// Which of the heap's spaces it is, if any.
    fn space(self) -> Option<usize> {
        [Pool::Young, Pool::Survivor, Pool::Old].into_iter().position(|pool| pool == self)
    }

    pub fn is_heap(self) -> bool {
        self.space().is_some()
    }

    pub fn is_collected_by(self, activity: Activity) -> bool {
        self.is_heap() && (activity == Activity::Full || (activity == Activity::Old) == (self == Pool::Old))
    }

    pub fn usage(self) -> Usage {
        let vm = vm();
        let usage = match (self, self.space()) {
            (_, Some(space)) => {
                let space = vm.heap.statistics().spaces()[space];
                Usage::new(space.used, space.committed, Some(space.max))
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

    /// What the pool held after it was last collected. `None` outside the heap.
    pub fn usage_after_collection(self) -> Option<Usage> {
        let last = last_cycle(|activity| self.is_collected_by(activity)).map(|cycle| cycle.after[self as usize]);
        self.is_heap().then(|| last.unwrap_or_else(|| Usage::new(0, 0, self.usage().max)))
    }
}

pub fn collector() -> Collector {
    vm().heap.config().collector
}

/// The last collection of an activity that counts.
pub fn last_cycle(counts: impl Fn(Activity) -> bool) -> Option<Cycle> {
    LAST_CYCLES.lock().iter().flatten().filter(|cycle| counts(cycle.activity)).max_by_key(|cycle| cycle.end).copied()
}

/// Notes that a collection has just ended.
pub fn record_cycle(activity: Activity) -> Cycle {
    let (totals, after) = (vm().heap.statistics().totals(), Pool::KINDS.map(Pool::usage));
    let own = totals[activity as usize];
    let before = Pool::KINDS.map(|pool| {
        let now = after[pool as usize];
        let before =
            Usage::new(pool.space().map_or(now.used, |space| own.last_start_used[space]), now.committed, now.max);
        pool.raise_peak(before);
        before
    });
    let earlier = last_cycle(|it| it == activity).map(|cycle| cycle.totals[activity as usize]).unwrap_or_default();
    let (duration, paused) = (own.cycle_time - earlier.cycle_time, own.pause_time - earlier.pause_time);
    let cycle = Cycle { activity, totals, end: vm().started.elapsed(), duration, paused, before, after };
    LAST_CYCLES.lock()[activity as usize] = Some(cycle);
    cycle
}
