//! The lock-free protocols, under every interleaving and every reordering that `loom` can make.

#[path = "../src/protocol/mod.rs"]
mod protocol;

/// Takes the place of the crate's own module of this name.
mod sync {
    use std::collections::VecDeque;

    use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
    pub use loom::thread::yield_now as back_off;

    pub fn linger(_odds: u32) {}

    pub struct Queue<T>(Mutex<VecDeque<T>>);

    impl<T> Queue<T> {
        pub fn new() -> Self {
            Self(Mutex::default())
        }

        pub fn push(&self, item: T) {
            self.0.lock().unwrap().push_back(item);
        }

        pub fn pop(&self) -> Option<T> {
            self.0.lock().unwrap().pop_front()
        }

        pub fn is_empty(&self) -> bool {
            self.0.lock().unwrap().is_empty()
        }
    }
}

use std::sync::Arc;

use loom::cell::Cell;
use loom::thread::spawn;
use protocol::forward::{Entries, Placement};
use protocol::heal;
use protocol::work::WorkPool;
use sync::Ordering::{Acquire, Relaxed, Release};
use sync::{AtomicU64, AtomicUsize};

/// Runs `threads` side by side on the state from `setup`, and gives their results to `check`.
fn model<S: 'static, R: 'static>(setup: fn() -> S, threads: &'static [fn(&S) -> R], check: fn(&S, &[R])) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(move || {
        let state = Arc::new(setup());
        let start = |&thread: &fn(&S) -> R| {
            let state = state.clone();
            spawn(move || thread(&state))
        };
        let handles: Vec<_> = threads.iter().map(start).collect();
        check(&state, &handles.into_iter().map(|handle| handle.join().unwrap()).collect::<Vec<_>>());
    });
}

const PAYLOAD: u32 = 42;
/// Words of a model heap, at `8 * index`. The object starts in the second of its page's two.
const PAGE_START: usize = 0;
const ORIGINAL: usize = 1;
const WORDS: u64 = 0b11 << ORIGINAL;

/// One object on an evacuating page. `loom` reports any access to `memory` that is not ordered with a write.
struct Evacuation {
    entries: Entries,
    memory: [Cell<u32>; 5],
}

impl Evacuation {
    fn new() -> Self {
        Self { entries: Entries::new(&[1 << ORIGINAL]), memory: [0, PAYLOAD, 0, 0, 0].map(Cell::new) }
    }

    /// Whether the copy won. It claims more words than the mark bits showed, as one of a longer object would.
    fn copy(&self, to: usize) -> bool {
        self.memory[to].set(self.memory[ORIGINAL].get());
        self.entries.install(0, Placement { words: WORDS, start: 8 * to, is_packed: true })
    }

    fn compact(&self) {
        if self.entries.get(0).is_none() {
            assert!(self.copy(PAGE_START));
        }
        self.memory[ORIGINAL].set(0);
    }

    /// A barrier, which may have `room` for a copy.
    fn barrier(&self, room: Option<usize>) -> usize {
        let relocate = || self.entries.forward(0, || room.map(|to| self.copy(to)).is_some(), || self.compact());
        let copy = self.entries.get(0).unwrap_or_else(relocate);
        assert_eq!((copy.words, self.memory[copy.of(ORIGINAL) / 8].get()), (WORDS, PAYLOAD));
        copy.start
    }

    /// A worker, which frees the page for reuse.
    fn worker(&self) -> usize {
        let copy = self.barrier(Some(4));
        if self.entries.claim() {
            self.memory[ORIGINAL].set(0);
        }
        copy
    }

    fn all_agree(&self, copies: &[usize]) {
        assert!(copies.iter().all(|&copy| Some(copy) == self.entries.get(0).map(|agreed| agreed.start)));
    }
}

#[test]
fn relocators_agree_and_no_page_is_freed_under_one() {
    let threads: &[fn(&Evacuation) -> usize] = &[|e| e.barrier(Some(2)), |e| e.barrier(Some(3)), Evacuation::worker];
    model(Evacuation::new, threads, Evacuation::all_agree);
}

#[test]
fn compaction_in_place_shuts_out_copiers() {
    model(Evacuation::new, &[|e| e.barrier(None), Evacuation::worker], Evacuation::all_agree);
}

#[test]
fn only_one_thread_compacts() {
    model(Evacuation::new, &[|e| e.barrier(None), |e| e.barrier(None)], Evacuation::all_agree);
}

const BAD: u64 = 1 << 8;
const STALE: u64 = BAD | 1;
const HEALED: u64 = 2;
const STORED: u64 = 3;

fn stale_slot() -> AtomicU64 {
    AtomicU64::new(STALE)
}

fn load(slot: &AtomicU64) -> u64 {
    heal::load(slot, BAD, |_| HEALED)
}

#[test]
fn healing_never_undoes_a_store() {
    let threads: &[fn(&AtomicU64) -> u64] = &[load, load, |slot| slot.swap(STORED, Release)];
    model(stale_slot, threads, |slot, loaded| {
        assert!(loaded[..2].iter().all(|word| [HEALED, STORED].contains(word)));
        assert_eq!(slot.load(Relaxed), STORED);
    });
}

#[test]
fn a_compare_and_swap_succeeds_whoever_heals() {
    model(stale_slot, &[|slot| heal::compare_exchange(slot, BAD, HEALED, STORED, |_| HEALED), load], |slot, found| {
        assert_eq!((found[0], slot.load(Relaxed)), (HEALED, STORED));
    });
}

#[test]
fn who_sees_a_healed_slot_sees_the_copy() {
    type State = (AtomicU64, Evacuation);
    fn read((slot, evacuation): &State, room: usize) -> u32 {
        evacuation.memory[heal::load(slot, BAD, |_| evacuation.barrier(Some(room)) as u64) as usize / 8].get()
    }
    let threads: &[fn(&State) -> u32] = &[|state| read(state, 2), |state| read(state, 3)];
    model(|| (stale_slot(), Evacuation::new()), threads, |_, payloads| assert_eq!(payloads, [PAYLOAD; 2]));
}

#[test]
fn a_weak_load_never_returns_what_only_a_finalizer_revived() {
    type State = (AtomicU64, AtomicUsize);
    let threads: &[fn(&State) -> u64] = &[
        |(slot, mark)| heal::load_weak(slot, BAD, |_| (mark.load(Acquire) == 1).then_some(HEALED)),
        |(slot, mark)| {
            assert!(heal::heal(slot, STALE, 0));
            mark.store(1, Release);
            0
        },
    ];
    model(|| (stale_slot(), AtomicUsize::new(0)), threads, |_, loaded| assert_eq!(loaded[0], 0));
}

/// A chain of objects, each of which is a packet that leads to the next.
struct Marking {
    pool: WorkPool<usize>,
    marks: [AtomicUsize; 2],
}

impl Marking {
    fn new() -> Self {
        let marking = Self { pool: WorkPool::new(), marks: [0, 0].map(AtomicUsize::new) };
        marking.pool.publish(0);
        marking
    }

    /// Works while there is work to take. True if it then saw marking end.
    fn work(&self) -> bool {
        let visit = |object: usize| {
            self.marks[object].fetch_add(1, Relaxed);
            if object + 1 < self.marks.len() {
                self.pool.publish(object + 1);
            }
        };
        while self.pool.work_on_one(visit) {}
        self.observe()
    }

    fn observe(&self) -> bool {
        let is_finished = self.pool.is_finished();
        assert!(!is_finished || (self.pool.is_dry() && self.marks.iter().all(|mark| mark.load(Relaxed) == 1)));
        is_finished
    }
}

#[test]
fn marking_ends_only_when_all_work_is_done() {
    model(Marking::new, &[Marking::work, Marking::work, Marking::observe], |marking, _| assert!(marking.observe()));
}
