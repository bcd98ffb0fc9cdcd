//! The memory managers that each collector shows, by HotSpot's names, and what they count.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use rjvm_collector::Activity::{self, Full, Old, Young};
use rjvm_collector::{Collector, Totals};
use rjvm_runtime::Global;

use self::Counts::{Cycles, Pauses};
use crate::memory_pools::{Pool, collector};

#[derive(Clone, Copy, PartialEq)]
pub enum Counts {
    Cycles,
    Pauses,
}

pub struct Manager {
    pub name: &'static str,
    pub pools: Vec<Pool>,
    /// None, unless it is a collector.
    pub activities: &'static [Activity],
    pub counts: Counts,
    /// What its notifications say has happened.
    pub action: &'static str,
    pub bean: OnceLock<Global>,
}

/// A manager's name, pools, activities, counts and action.
type Row = (&'static str, &'static [Pool], &'static [Activity], Counts, &'static str);

const HEAP: &[Pool] = &[Pool::Young, Pool::Survivor, Pool::Old];
const YOUNG: &[Pool] = &[Pool::Young, Pool::Survivor];
const MINOR: &str = "end of minor GC";
const MAJOR: &str = "end of major GC";
const CYCLE: &str = "end of GC cycle";
const PAUSE: &str = "end of GC pause";

const OUTSIDE_HEAP: &[Row] = &[
    ("CodeCacheManager", &[Pool::Code], &[], Cycles, ""),
    ("Metaspace Manager", &[Pool::Metaspace, Pool::ClassSpace], &[], Cycles, ""),
];

fn collectors() -> &'static [Row] {
    match collector() {
        Collector::Z => &[
            ("ZGC Minor Cycles", HEAP, &[Young], Cycles, CYCLE),
            ("ZGC Minor Pauses", HEAP, &[Young], Pauses, PAUSE),
            ("ZGC Major Cycles", HEAP, &[Old], Cycles, CYCLE),
            ("ZGC Major Pauses", HEAP, &[Old], Pauses, PAUSE),
        ],
        Collector::Serial => {
            &[("Copy", YOUNG, &[Young], Pauses, MINOR), ("MarkSweepCompact", HEAP, &[Full], Pauses, MAJOR)]
        }
        Collector::Parallel => {
            &[("PS MarkSweep", HEAP, &[Full], Pauses, MAJOR), ("PS Scavenge", YOUNG, &[Young], Pauses, MINOR)]
        }
        Collector::ConcMarkSweep => {
            &[("ParNew", YOUNG, &[Young], Pauses, MINOR), ("ConcurrentMarkSweep", HEAP, &[Old, Full], Cycles, MAJOR)]
        }
        Collector::G1 => &[
            ("G1 Young Generation", HEAP, &[Young], Pauses, MINOR),
            ("G1 Concurrent GC", &[Pool::Old], &[Old], Pauses, "end of concurrent GC pause"),
            ("G1 Old Generation", HEAP, &[Full], Pauses, MAJOR),
        ],
        Collector::Shenandoah => &[
            ("Shenandoah Pauses", HEAP, &[Old, Full], Pauses, PAUSE),
            ("Shenandoah Cycles", HEAP, &[Old, Full], Cycles, CYCLE),
        ],
    }
}

pub static MANAGERS: LazyLock<Vec<Manager>> = LazyLock::new(|| {
    let present = Pool::all();
    let manager = |&(name, pools, activities, counts, action): &Row| {
        let pools = pools.iter().copied().filter(|pool| present.contains(pool)).collect();
        Manager { name, pools, activities, counts, action, bean: OnceLock::new() }
    };
    OUTSIDE_HEAP.iter().chain(collectors()).map(manager).collect()
});

impl Manager {
    /// Its count and its time, out of the heap's totals.
    pub fn sum(&self, totals: [Totals; 3]) -> (u64, Duration) {
        let own = self.activities.iter().map(|&activity| totals[activity as usize]);
        own.fold((0, Duration::ZERO), |(count, time), totals| match self.counts {
            Cycles => (count + totals.cycles, time + totals.cycle_time),
            Pauses => (count + totals.pauses, time + totals.pause_time),
        })
    }
}
