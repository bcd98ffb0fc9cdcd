//! Settings that go into a heap, and the figures and errors that come out.

use std::time::{Duration, Instant};

/// Settings of a heap. Sizes are in bytes, and are rounded up to whole pages.
#[derive(Clone, Debug)]
pub struct Config {
    /// Memory is not given back below this size.
    pub min_size: usize,
    /// The size that the heap may fill before it has any reason to collect. Committed on demand.
    pub initial_size: usize,
    /// The hard limit.
    pub max_size: usize,
    /// The size that the collector tries to stay under.
    pub soft_max_size: Option<usize>,
    /// The size at which the young generation is collected at the latest.
    pub max_young_size: Option<usize>,
    /// The processors that the process may use, after any quota.
    pub cpus: usize,
    /// The most threads that work at once, for both generations together. By default a quarter of `cpus`, and all of
    /// them while a mutator waits for memory.
    pub workers: Option<usize>,
    /// The longest time between two cycles of each generation.
    pub collection_interval: Option<Duration>,
    /// The most young cycles that an object survives before it is promoted.
    pub max_tenuring_threshold: u8,
    /// Commits `initial_size` before the heap is used.
    pub pre_touch: bool,
    /// How long memory stays unused before it is given back. `None` keeps it.
    pub uncommit_delay: Option<Duration>,
    /// Asks the kernel for huge pages.
    pub huge_pages: bool,
    /// Makes the views of bad colors inaccessible, so that a missed barrier faults at once.
    pub verify_views: bool,
    /// Stops the world to check every reachable object after each cycle. Slow; meant for tests.
    pub verify_heap: bool,
}

impl Config {
    /// The defaults for a heap of at most `max_size` bytes.
    pub fn new(max_size: usize) -> Self {
        Self {
            min_size: 0,
            initial_size: 0,
            max_size,
            soft_max_size: None,
            max_young_size: None,
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            workers: None,
            collection_interval: None,
            max_tenuring_threshold: 14,
            pre_touch: false,
            uncommit_delay: Some(Duration::from_secs(300)),
            huge_pages: true,
            verify_views: false,
            verify_heap: false,
        }
    }
}

/// Why a heap could not be made.
#[derive(Debug, thiserror::Error)]
pub enum HeapError {
    #[error("Too small maximum heap")]
    TooSmall,
    #[error("Failed to reserve enough address space for Java heap")]
    AddressSpace,
    #[error("Failed to create the Java heap: {0}")]
    System(#[from] std::io::Error),
}

/// A full collection left no room for the object.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[error("Java heap space")]
pub struct OutOfMemory;

/// One of the two generations.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Generation {
    Young,
    Old,
}

/// Why a collection runs, as the log names it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cause(pub &'static str);

impl Cause {
    pub const SYSTEM_GC: Self = Self("System.gc()");
    pub const METADATA: Self = Self("Metadata GC Threshold");
    pub const DIAGNOSTIC_COMMAND: Self = Self("Diagnostic Command");
    pub(crate) const ALLOCATION_RATE: Self = Self("Allocation Rate");
    pub(crate) const ALLOCATION_STALL: Self = Self("Allocation Stall");
    pub(crate) const HIGH_USAGE: Self = Self("High Usage");
    pub(crate) const PROACTIVE: Self = Self("Proactive");
    pub(crate) const TIMER: Self = Self("Timer");
    pub(crate) const WARMUP: Self = Self("Warmup");
}

/// A snapshot of the heap's figures. Sizes are in bytes.
#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
    pub young: GenerationStatistics,
    pub old: GenerationStatistics,
}

/// A snapshot of one generation's figures. Free committed memory counts as the young generation's.
#[derive(Clone, Copy, Default, Debug)]
pub struct GenerationStatistics {
    pub used: usize,
    pub committed: usize,
    pub used_after_last_cycle: usize,
    /// Of the last cycle: why it ran, what the young and the old generation used at its start, and when it ended.
    pub last_cause: &'static str,
    pub last_start_used: [usize; 2],
    pub last_cycle_end: Option<Instant>,
    pub cycles: u64,
    pub cycle_time: Duration,
    pub pauses: u64,
    pub pause_time: Duration,
}
