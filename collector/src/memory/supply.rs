//! Hands out memory within the heap's limit, and queues the mutators that must wait for it.
//!
//! Invariant: freed memory goes to the waiters first, in order. So a waiter fails only if a full collection that began
//! after it did left no room, and never because other threads were quicker.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};

use super::keeper::Demand;
use super::map::{Extent, Map};
use super::{REGION, Views};
use crate::page::Kind;
use crate::{Config, Heap, OutOfMemory};

/// The collections that are tried in turn for a waiter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Effort {
    Young,
    Major,
    /// A full collection that also clears soft references.
    Last,
}

struct Waiter {
    ticket: u64,
    kind: Kind,
    size: usize,
    needs: Effort,
}

pub(super) struct Stock {
    pub map: Map,
    pub demand: Demand,
    waiters: VecDeque<Waiter>,
    answers: HashMap<u64, Option<Extent>>,
    next_ticket: u64,
}

/// The heap's free memory.
pub struct Supply {
    pub(super) stock: Mutex<Stock>,
    pub(super) keeper_wanted: Condvar,
    answered: Condvar,
    /// This and `is_stalled` are written under the lock.
    used: AtomicUsize,
    is_stalled: AtomicBool,
    max: usize,
    /// What mutators may use. The rest lets relocation start without compacting in place.
    mutator_limit: usize,
}

impl Supply {
    pub fn new(config: &Config, views: &Views) -> Self {
        let reserve = (config.max_size / 32 / REGION).min(8) * REGION;
        let (map, demand) = (Map::new(views.size()), Demand::new());
        Self {
            stock: Mutex::new(Stock { map, demand, waiters: VecDeque::new(), answers: HashMap::new(), next_ticket: 0 }),
            keeper_wanted: Condvar::new(),
            answered: Condvar::new(),
            used: AtomicUsize::new(0),
            is_stalled: AtomicBool::new(false),
            max: config.max_size,
            mutator_limit: config.max_size - reserve,
        }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// What mutators can still get without waiting.
    pub fn available(&self) -> usize {
        self.mutator_limit.saturating_sub(self.used())
    }

    pub fn committed(&self) -> usize {
        self.stock.lock().map.committed().min(self.max)
    }

    pub fn is_stalled(&self) -> bool {
        self.is_stalled.load(Relaxed)
    }

    fn take(&self, stock: &mut Stock, kind: Kind, size: usize, limit: usize) -> Option<Extent> {
        let used = Some(self.used() + size).filter(|&used| used <= limit)?;
        let range = if kind == Kind::Small { stock.map.find_region() } else { stock.map.find_run(size) }?;
        self.used.store(used, Relaxed);
        stock.demand.record(kind, size, used);
        Some(stock.map.take(range))
    }

    /// Takes back the memory of a page.
    pub fn release(&self, range: Range<usize>) {
        let mut stock = self.stock.lock();
        stock.map.release(&range, false);
        self.used.fetch_sub(range.len(), Relaxed);
        self.serve_waiters(&mut stock, 0);
    }

    /// Answers waiters in order. Those with tickets below `hopeless` get the reserve, or else a refusal.
    fn serve_waiters(&self, stock: &mut Stock, hopeless: u64) {
        while let Some(&Waiter { ticket, kind, size, .. }) = stock.waiters.front() {
            let extent = self.take(stock, kind, size, if ticket < hopeless { self.max } else { self.mutator_limit });
            if extent.is_none() && ticket >= hopeless {
                break;
            }
            stock.waiters.pop_front();
            stock.answers.insert(ticket, extent);
            self.answered.notify_all();
        }
        self.is_stalled.store(!stock.waiters.is_empty(), Relaxed);
    }

    /// The collection that the first waiter needs next.
    pub fn needed_effort(&self) -> Option<Effort> {
        self.stock.lock().waiters.front().map(|waiter| waiter.needs)
    }

    /// Runs `collection`, and counts it as tried for the mutators that were waiting before it.
    pub fn attempt(&self, effort: Effort, collection: impl FnOnce()) {
        let first_later = self.stock.lock().next_ticket;
        collection();
        let mut stock = self.stock.lock();
        let next = if effort == Effort::Young { Effort::Major } else { Effort::Last };
        for waiter in stock.waiters.iter_mut().take_while(|waiter| waiter.ticket < first_later) {
            waiter.needs = waiter.needs.max(next);
        }
        self.serve_waiters(&mut stock, if effort == Effort::Last { first_later } else { 0 });
    }
}

impl Heap {
    /// A region to relocate into. Never waits.
    pub(crate) fn acquire_target(&self) -> Option<Extent> {
        let extent = self.supply.take(&mut self.supply.stock.lock(), Kind::Small, REGION, self.supply.max);
        self.commit(extent?)
    }

    /// Memory for a page, for a mutator that is blocked. Sets `stalled` if it had to wait for a collection.
    pub(crate) fn acquire(&self, kind: Kind, size: usize, stalled: &mut bool) -> Result<Extent, OutOfMemory> {
        let supply = &self.supply;
        let mut stock = supply.stock.lock();
        let mut extent = None;
        if stock.waiters.is_empty() {
            extent = supply.take(&mut stock, kind, size, supply.mutator_limit);
        }
        if extent.is_none() {
            *stalled = true;
            let ticket = stock.next_ticket;
            stock.next_ticket += 1;
            stock.waiters.push_back(Waiter { ticket, kind, size, needs: Effort::Young });
            supply.is_stalled.store(true, Relaxed);
            parking_lot::MutexGuard::unlocked(&mut stock, || self.wake_driver());
            supply.answered.wait_while(&mut stock, |stock| !stock.answers.contains_key(&ticket));
            extent = stock.answers.remove(&ticket).flatten();
        }
        drop(stock);
        let extent = extent.and_then(|extent| self.commit(extent)).ok_or(OutOfMemory)?;
        self.note_allocation(size);
        Ok(extent)
    }

    /// Commits what the keeper has not. If the system refuses, the extent goes back.
    fn commit(&self, extent: Extent) -> Option<Extent> {
        self.wake_keeper();
        if self.commit_parts(&extent) {
            return Some(extent);
        }
        self.supply.release(extent.range);
        None
    }

    pub(super) fn commit_parts(&self, extent: &Extent) -> bool {
        let done = extent.uncommitted.iter().take_while(|&part| self.views.commit(part.clone())).count();
        extent.uncommitted[done..].iter().for_each(|part| self.supply.stock.lock().map.uncommit(part));
        done == extent.uncommitted.len()
    }
}
