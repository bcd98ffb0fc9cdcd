//! The live platform threads, and how one thread reaches another.
//!
//! A Java thread's `eetop` is the address of its [`Link`]. Links are reused but never freed, so waking a thread needs
//! no lock: if it has just ended, another thread has a spurious wake-up, which every wait allows.

use std::ptr;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex};
use rjvm_collector::MutatorRef;
use rustc_hash::FxHashMap;

use super::event::Event;
use super::{GOLDEN_RATIO, ThreadObject};
use crate::{Global, Handle, KnownField, Obj, Thread, vm};

static EETOP: KnownField<i64> = KnownField::new("java/lang/Thread", "eetop");

/// The class library gives the first ids to threads of its choice, the main thread's being 3.
const FIRST_FREE_ID: i64 = 4;

#[derive(Default)]
pub struct Link {
    /// `LockSupport`'s permit.
    pub permit: Event,
    /// Ends a sleep, or a wait at a monitor.
    pub wakeup: Event,
    mutator: Mutex<Option<MutatorRef>>,
}

impl Link {
    /// The link of a platform thread that is alive.
    pub fn of(thread: Obj<'_>) -> Option<&'static Link> {
        // SAFETY: the field holds zero or the address of a link, and links are never freed.
        unsafe { ptr::with_exposed_provenance::<Link>(thread.get(&EETOP) as usize).as_ref() }
    }

    fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    pub fn set_mutator(&self, mutator: MutatorRef) {
        *self.mutator.lock() = Some(mutator);
    }
}

#[derive(Clone, Copy, Default)]
pub struct ThreadCounts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
    /// The bytes allocated by threads that have ended.
    pub allocated_by_ended: u64,
}

struct Member {
    object: Global,
    id: i64,
    is_daemon: bool,
    /// Keeps lists of threads in the order in which they started.
    number: u64,
}

#[derive(Default)]
struct Members {
    /// By the address of the link.
    by_link: FxHashMap<usize, Member>,
    links_by_id: FxHashMap<i64, usize>,
    spare_links: Vec<&'static Link>,
    counts: ThreadCounts,
}

pub struct Threads {
    /// Never locked across a safepoint.
    members: Mutex<Members>,
    ended: Condvar,
    next_id: AtomicI64,
    seed: AtomicU64,
}

impl Default for Threads {
    fn default() -> Threads {
        let (members, ended, seed) = Default::default();
        Threads { members, ended, next_id: AtomicI64::new(FIRST_FREE_ID), seed }
    }
}

impl Threads {
    /// The counter that Java takes thread ids from.
    pub fn next_id_address(&self) -> usize {
        self.next_id.as_ptr().expose_provenance()
    }

    pub(super) fn next_seed(&self) -> u64 {
        (self.seed.fetch_add(1, Ordering::Relaxed) + 1).wrapping_mul(GOLDEN_RATIO)
    }

    pub fn counts(&self) -> ThreadCounts {
        self.members.lock().counts
    }

    pub fn reset_peak(&self) {
        let counts = &mut self.members.lock().counts;
        counts.peak = counts.live;
    }

    pub(super) fn new_link(&self) -> &'static Link {
        let link = self.members.lock().spare_links.pop().unwrap_or_else(|| Box::leak(Box::default()));
        link.permit.take();
        link
    }

    /// Makes `object` alive, as the thread behind `link`.
    pub(super) fn add(&self, link: &'static Link, thread: ThreadObject<'_>) {
        let (object, id, is_daemon) = (thread.0, thread.id(), thread.is_daemon());
        object.set(&EETOP, link.address() as i64);
        let Members { by_link, links_by_id, counts, .. } = &mut *self.members.lock();
        by_link.insert(link.address(), Member { object: Global::new(object), id, is_daemon, number: counts.started });
        links_by_id.insert(id, link.address());
        counts.started += 1;
        counts.live += 1;
        counts.daemons += usize::from(is_daemon);
        counts.peak = counts.peak.max(counts.live);
    }

    pub(super) fn object_of<'t>(&self, t: &'t Thread, link: &Link) -> Obj<'t> {
        self.members.lock().by_link[&link.address()].object.get(t)
    }

    /// Undoes [`add`](Self::add). The link stays the thread's own until it is [retired](Self::retire).
    pub(super) fn remove(&self, link: &Link, object: Obj<'_>) {
        object.set(&EETOP, 0);
        let mut members = self.members.lock();
        if let Some(member) = members.by_link.remove(&link.address()) {
            members.links_by_id.remove(&member.id);
            members.counts.live -= 1;
            members.counts.daemons -= usize::from(member.is_daemon);
        }
        self.ended.notify_all();
    }

    pub(super) fn retire(&self, link: &'static Link) {
        let allocated = link.mutator.lock().take().map_or(0, |mutator| mutator.allocated_bytes());
        let mut members = self.members.lock();
        members.counts.allocated_by_ended += allocated;
        members.spare_links.push(link);
    }

    /// Waits until at most `count` threads are left that are no daemons. The caller is blocked, or not attached.
    pub(crate) fn wait_until_left(&self, count: usize) {
        self.ended.wait_while(&mut self.members.lock(), |it| it.counts.live - it.counts.daemons > count);
    }

    /// Runs `action` on the platform thread `object`, at a safepoint of its. `None` if that thread isn't running.
    /// `action` must not allocate, and what it reads through the target is good only meanwhile.
    pub fn with<R: Send>(&self, t: &mut Thread, object: Handle, action: impl FnOnce(&Thread) -> R + Send) -> Option<R> {
        let target = Link::of(object.get(t))?.mutator.lock().clone()?;
        // Links are reused, so the mutator is that thread's only if it is still alive.
        Link::of(object.get(t))?;
        let (mut action, mut result) = (Some(action), None);
        vm().heap.handshake(Some(&mut t.mutator), &target, &mut |mutator| {
            // SAFETY: every mutator of the VM's heap is part of a thread.
            let target = unsafe { Thread::from_mutator(mutator) };
            result = action.take().filter(|_| target.try_java_thread().is_some()).map(|action| action(target));
        });
        result
    }
}

impl Thread {
    /// Runs `action` on every thread, each at a safepoint of its own, and waits until all have passed one.
    pub(crate) fn handshake_all(&mut self, action: impl Fn(&Thread) + Sync) {
        // SAFETY: every mutator of the VM's heap is part of a thread, which stays attached during its handshake.
        vm().heap.handshake_all(Some(&mut self.mutator), &|mutator| action(unsafe { Thread::from_mutator(mutator) }));
    }

    /// The live platform thread that has this id.
    pub fn platform_thread(&self, id: i64) -> Option<Handle> {
        let members = vm().threads.members.lock();
        Some(members.by_link[members.links_by_id.get(&id)?].object.get(self).handle())
    }

    /// The live platform threads, oldest first.
    pub fn platform_threads(&self) -> Vec<Handle> {
        let members = vm().threads.members.lock();
        let mut all: Vec<_> = members.by_link.values().collect();
        all.sort_by_key(|member| member.number);
        all.into_iter().map(|member| member.object.get(self).handle()).collect()
    }
}
