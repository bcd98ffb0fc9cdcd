//! The driver thread, which takes both generations through their phases and makes the collector's pauses.
//!
//! Old marking starts only inside a young Mark Start, when both generations have finished relocating. The rest of the
//! old cycle follows that young cycle, which has queued its roots. Later young cycles run inside the old one: between
//! its phases, or between two shifts of a phase.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::crew::{Crew, ask_for_short_slices};
use super::director::Order;
use super::mark::Discovery;
use super::tenuring::Tenuring;
use super::view_change::ViewChange;
use crate::Generation::{self, Old, Young};
use crate::generation::Phase;
use crate::memory::Effort;
use crate::{Cause, Heap, Strength};

/// What a cycle is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Minor,
    Major,
    /// The young cycles that open a full collection.
    PromoteAll,
    /// The cycles that end it.
    Full,
}

/// The cycles that one order leads to.
#[derive(Clone, Copy)]
pub struct Collection {
    id: u64,
    cause: &'static str,
    pub effort: Effort,
}

/// One cycle of one generation. Displays as the prefix of its log lines.
pub struct Cycle {
    pub collection: Collection,
    pub generation: Generation,
    pub scope: Scope,
    pub discovery: Discovery,
}

impl Collection {
    fn cycle(self, generation: Generation, scope: Scope) -> Cycle {
        let discovery = Discovery { clears_soft: self.effort == Effort::Last, ..Discovery::default() };
        Cycle { collection: self, generation, scope, discovery }
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match (self.generation, self.scope) {
            (Young, Scope::Minor) => 'y',
            (Young, _) => 'Y',
            (Old, _) => 'O',
        };
        write!(out, "GC({}) {letter}:", self.collection.id)
    }
}

/// The start of a logged stretch. Displays as the change in usage since, and the time.
struct Span(&'static Heap, usize, Instant);

impl Span {
    fn start(heap: &'static Heap) -> Self {
        Self(heap, heap.supply.used(), Instant::now())
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(heap, before, start) = self;
        let usage = |used: usize| format!("{}M({:.0}%)", used >> 20, used as f64 * 100.0 / heap.config.max_size as f64);
        write!(out, "{}->{} {:.3}s", usage(*before), usage(heap.supply.used()), start.elapsed().as_secs_f64())
    }
}

pub struct Driver {
    pub(super) heap: &'static Heap,
    pub(super) crew: Crew,
    pub(super) tenuring: Tenuring,
    next_id: u64,
    /// When each generation's last cycle ran.
    last: [Range<Instant>; 2],
}

impl Driver {
    pub(super) fn run(heap: &'static Heap) {
        ask_for_short_slices();
        let last = [(); 2].map(|()| heap.created..heap.created);
        let mut driver = Self { heap, crew: Crew::default(), tenuring: Tenuring::new(&heap.config), next_id: 0, last };
        loop {
            match heap.await_order(driver.young_timer(), driver.timer(Old), driver.last[Young as usize].end) {
                Order::Minor(cause) => driver.collect_minor(cause),
                Order::Major(cause) => driver.collect_major(cause, Scope::Major, Effort::Major),
                Order::Full(cause, effort) => {
                    driver.collect_major(cause, Scope::Full, effort);
                    heap.note_full_collection();
                }
            }
        }
    }

    fn timer(&self, generation: Generation) -> Option<Instant> {
        self.last[generation as usize].end.checked_add(self.heap.config.collection_interval?)
    }

    /// When the collection interval calls for a young cycle.
    pub(super) fn young_timer(&self) -> Option<Instant> {
        self.timer(Young)
    }

    /// Until then an old phase need not give way, so that young cycles can't starve it.
    pub(super) fn old_turn_end(&self) -> Instant {
        let young = &self.last[Young as usize];
        young.end + (young.end - young.start) / 4
    }

    /// Runs a young cycle inside the old one, if one is due.
    pub(super) fn give_way(&mut self) {
        if let Some(cause) = self.heap.due_young_cause(self.young_timer()) {
            self.collect_minor(cause);
        }
    }

    fn collect_minor(&mut self, cause: Cause) {
        self.collection("Minor", cause, Effort::Young, |driver, collection| {
            driver.run_cycle(&collection.cycle(Young, Scope::Minor));
        });
    }

    fn collect_major(&mut self, cause: Cause, scope: Scope, effort: Effort) {
        self.collection("Major", cause, effort, |driver, collection| {
            if scope == Scope::Full {
                // The first promotes what is young. The second recolors the slots that the first left stale, which
                // would otherwise be roots of the old marking.
                (0..2).for_each(|_| driver.run_cycle(&collection.cycle(Young, Scope::PromoteAll)));
            }
            driver.run_cycle(&collection.cycle(Young, scope));
            driver.run_cycle(&collection.cycle(Old, scope));
        });
    }

    fn collection(
        &mut self,
        kind: &str,
        Cause(cause): Cause,
        effort: Effort,
        cycles: impl FnOnce(&mut Self, Collection),
    ) {
        let (heap, id, span) = (self.heap, self.next_id, Span::start(self.heap));
        self.next_id += 1;
        log!(heap, "gc", "GC({id}) {kind} Collection ({cause})");
        heap.supply.attempt(effort, || cycles(self, Collection { id, cause, effort }));
        log!(heap, "gc", "GC({id}) {kind} Collection ({cause}) {span}");
    }

    fn run_cycle(&mut self, cycle: &Cycle) {
        let (heap, generation, span) = (self.heap, cycle.generation, Span::start(self.heap));
        let state = heap.generation(generation);
        log!(heap, "gc,phases", "{cycle} {generation:?} Generation");
        let start_used = heap.generations.each_ref().map(|state| state.used.load(Relaxed));
        heap.note_cycle_start(generation);

        if generation == Young {
            self.pause_mark_start(cycle);
        }
        self.concurrent(cycle, "Mark", |driver| {
            driver.mark_roots(generation);
            driver.mark_graph(cycle);
        });
        while !self.pause_mark_end(cycle) {
            self.concurrent(cycle, "Mark Continue", |driver| driver.mark_graph(cycle));
        }
        self.concurrent(cycle, "Process Non-Strong", |driver| driver.process(cycle));
        let selection = self.concurrent(cycle, "Select Relocation Set", |driver| driver.select(cycle));
        self.flip(cycle, &[generation], "Relocate Start", &format!("ZRelocateStart{generation:?}"));
        self.concurrent(cycle, "Relocate", |driver| {
            driver.for_each(generation, &state.forwarding.tables(), |shift, table| shift.evacuate(table));
            driver.for_each(generation, &selection.promoted_in_place, |shift, page| shift.adopt_page(page));
        });

        let ran = span.2..Instant::now();
        heap.note_cycle_end(generation, ran.end - ran.start, &selection);
        let mut totals = state.totals.lock();
        totals.cycles += 1;
        totals.cycle_time += ran.end - ran.start;
        totals.used_after_last_cycle = state.used.load(Relaxed);
        (totals.last_cause, totals.last_start_used) = (cycle.collection.cause, start_used);
        totals.last_cycle_end = Some(ran.end);
        drop(totals);
        if heap.config.verify_heap {
            heap.verify();
        }
        self.last[generation as usize] = ran.start..Instant::now();
        log!(heap, "gc,phases", "{cycle} {generation:?} Generation {span}");
        heap.binding.cycle_ended(generation);
    }

    fn concurrent<R>(&mut self, cycle: &Cycle, name: &str, phase: impl FnOnce(&mut Self) -> R) -> R {
        if cycle.generation == Old && self.heap.generation(Old).phase() != Phase::Finalize {
            self.give_way();
        }
        let start = Instant::now();
        let result = phase(self);
        log!(self.heap, "gc,phases", "{cycle} Concurrent {name} {:.3}ms", start.elapsed().as_secs_f64() * 1e3);
        result
    }

    fn pause_mark_start(&self, cycle: &Cycle) {
        match cycle.scope {
            Scope::Minor | Scope::PromoteAll => self.flip(cycle, &[Young], "Mark Start", "ZMarkStartYoung"),
            Scope::Major | Scope::Full => {
                self.flip(cycle, &[Young, Old], "Mark Start (Major)", "ZMarkStartYoungAndOld")
            }
        }
    }

    /// False if a mutator had found more work.
    fn pause_mark_end(&self, cycle: &Cycle) -> bool {
        let (state, has_ended) = (self.heap.generation(cycle.generation), AtomicBool::new(false));
        let has_finals = !cycle.discovery.lists.lock()[Strength::Final as usize].is_empty();
        let time = self.heap.pause(&format!("ZMarkEnd{:?}", cycle.generation), &|| {
            if state.work.is_finished() {
                state.enter(if has_finals { Phase::Finalize } else { Phase::Process });
                has_ended.store(true, Relaxed);
            }
        });
        self.note_pause(cycle, "Mark End", time);
        has_ended.into_inner()
    }

    /// A pause that flips `generations`, with the page tables of their views filled and dropped around it.
    fn flip(&self, cycle: &Cycle, generations: &[Generation], name: &str, safepoint: &str) {
        let heap = self.heap;
        let changes: Vec<_> = generations.iter().map(|&generation| ViewChange::begin(heap, generation)).collect();
        let time = heap.pause(safepoint, &|| generations.iter().for_each(|&generation| heap.flip(generation)));
        changes.into_iter().for_each(ViewChange::finish);
        self.note_pause(cycle, name, time);
    }

    fn note_pause(&self, cycle: &Cycle, name: &str, time: Duration) {
        let mut totals = self.heap.generation(cycle.generation).totals.lock();
        totals.pauses += 1;
        totals.pause_time += time;
        drop(totals);
        log!(self.heap, "gc,phases", "{cycle} Pause {name} {:.3}ms", time.as_secs_f64() * 1e3);
    }
}
