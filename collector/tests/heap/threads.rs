//! Pauses and handshakes.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{current, scope, yield_now};

use rjvm_collector::Cause;

use crate::toy::*;

#[test]
fn a_pause_that_a_thread_holds_up_is_withdrawn() {
    let toy = Toy::start(checked(64 * MB));
    let (mut straggler, others_ran) = (toy.attach(), AtomicBool::new(false));
    scope(|scope| {
        scope.spawn(|| {
            let mut other = toy.attach();
            toy.heap().request_young_cycle(TEST);
            while !other.is_poll_armed() {
                yield_now();
            }
            other.poll();
            others_ran.store(true, SeqCst);
        });
        while !others_ran.load(SeqCst) {
            yield_now();
        }
        straggler.run_to(MINOR_END);
    });
    assert!(toy.count_lines("Safepoint \"ZMarkStartYoung\"") >= 2);
}

#[test]
fn blocked_threads_are_healed_and_never_awaited() {
    const THREADS: usize = 200;
    let (toy, barrier) = (Toy::start(checked(64 * MB)), &Barrier::new(THREADS + 1));
    scope(|scope| {
        for number in 0..THREADS as u64 {
            scope.spawn(move || {
                let mut thread = toy.attach();
                [0, 20].into_iter().for_each(|root| thread.make(root, node(number)));
                thread.blocked(|| [barrier.wait(), barrier.wait()]);
                assert_eq!([id(thread.get(0)), id(thread.get(20))], [number; 2]);
            });
        }
        barrier.wait();
        toy.heap().collect(None, Cause::SYSTEM_GC);
        barrier.wait();
    });
    assert_eq!(toy.count_lines("Threads: 0 runnable, 200 total"), toy.count_lines("Safepoint"));
}

#[test]
fn a_handshake_runs_on_a_running_thread_and_on_behalf_of_a_blocked_one() {
    let toy = Toy::start(checked(64 * MB));
    let (mut thread, mut ran_on) = (toy.attach(), None);
    let target = thread.reference();
    scope(|scope| {
        let requester = scope.spawn(|| toy.heap().handshake(None, &target, &mut |_| ran_on = Some(current().id())));
        while !requester.is_finished() {
            thread.poll();
        }
    });
    assert_eq!(ran_on, Some(current().id()));
    thread.blocked(|| scope(|scope| _ = scope.spawn(|| toy.heap().handshake(None, &target, &mut |_| ran_on = None))));
    assert_eq!(ran_on, None);
    drop(thread);
    assert!(!toy.heap().handshake(None, &target, &mut |_| unreachable!()));
}

#[test]
fn no_thread_runs_while_the_world_is_stopped_or_it_is_being_acted_for() {
    let toy = Toy::start(checked(64 * MB));
    let running = &AtomicUsize::new(0);
    scope(|scope| {
        for number in 0..4 {
            scope.spawn(move || {
                for round in 0..300 {
                    let mut thread = toy.attach();
                    thread.make(0, node(0));
                    running.fetch_add(1, SeqCst);
                    yield_now();
                    running.fetch_sub(1, SeqCst);
                    if (round + number) % 2 == 0 {
                        assert_eq!(toy.heap().stop_the_world(Some(&mut thread), "Test", |_| running.load(SeqCst)), 0);
                    } else {
                        let (me, visits) = (thread.reference(), AtomicUsize::new(0));
                        toy.heap().handshake_all(Some(&mut thread), &|thread| {
                            visits.fetch_add(usize::from(thread.reference() == me), SeqCst);
                        });
                        assert_eq!(visits.into_inner(), 1);
                    }
                }
            });
        }
    });
    assert!(toy.heap().mutators().is_empty());
}

#[test]
fn a_heap_walk_sees_each_reachable_object_once() {
    let mut thread = thread_with_tenuring(14);
    (1..=3).for_each(|id| thread.push(20, node(id)).unwrap());
    thread.set(0, thread.child(20, 0));
    thread.make(1, node(4));
    thread.forget([1]);
    thread.young_to("y: Pause Relocate Start");
    let mut ids = Vec::new();
    thread.heap().stop_the_world(Some(&mut thread), "Test", |world| world.visit_reachable(&mut |o| ids.push(id(o))));
    ids.sort_unstable();
    assert_eq!(ids, [1, 2, 3]);
}

#[test]
fn a_poll_restores_the_stack_limit() {
    let mut thread = thread_with_tenuring(14);
    thread.set_stack_limit(4096);
    thread.heap().request_young_cycle(TEST);
    while thread.heap().statistics().young.cycles == 0 {
        thread.poll();
    }
    thread.full();
    // SAFETY: generated code reads the same word.
    let limit =
        unsafe { *std::ptr::from_ref(&*thread).byte_add(rjvm_collector::Mutator::LIMIT_OFFSET).cast::<usize>() };
    assert_eq!(limit, 4096);
}
