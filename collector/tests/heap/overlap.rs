//! What makes it sound for mutators, young cycles and old cycles to overlap. Each test holds the collector at the one
//! moment at which a guarantee is needed.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_collector::{Config, Global};

use crate::toy::*;

#[test]
fn young_marking_finds_the_old_generations_roots() {
    let mut thread = thread_with_old_holder(14);
    let old = thread.watch(0);
    thread.make(1, node(2));
    thread.hand_over(1, 0, 0);
    thread.major();
    assert!(!old.is_cleared());
    assert_eq!(thread.list_ids(1), [2, 1]);
    thread.forget([1]);
    thread.major();
    assert!(old.is_cleared());
}

#[test]
fn a_stale_young_slot_keeps_its_promoted_target_through_old_marking() {
    let mut thread = thread_with_old_holder(0);
    let promoted = thread.make_child(0, 0, node(2));
    thread.young();
    thread.major();
    thread.churn();
    assert!(!promoted.is_cleared());
    assert_eq!(thread.list_ids(0), [1, 2]);
}

#[test]
fn objects_made_during_marking_live_through_that_cycle_only() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    thread.young_to("y: Pause Mark Start");
    thread.make_child(0, 0, node(2));
    let garbage = thread.make_child(0, 1, node(3));
    thread.store(slot(thread.get(0), 1), None);
    thread.run_to(MINOR_END);
    thread.churn();
    assert_eq!(thread.list_ids(0), [1, 2]);
    assert!(!garbage.is_cleared());
    thread.young();
    assert!(garbage.is_cleared());
}

#[test]
fn objects_promoted_during_old_marking_live_through_that_cycle() {
    let mut thread = thread_with_old_holder(0);
    thread.major_to("O: Concurrent Mark ");
    thread.make_child(0, 0, node(2));
    thread.make_child(0, 1, node(3).with_filler(MB));
    thread.young();
    thread.run_to(MAJOR_END);
    thread.churn();
    assert!(!thread.is_young(thread.child(0, 0).unwrap()));
    assert_eq!([0, 1].map(|index| thread.child(0, index).map(id)), [Some(2), Some(3)]);
}

#[test]
fn the_remembered_set_holds_a_slot_for_as_long_as_it_is_young() {
    let mut thread = thread_with_old_holder(14);
    let replaced = thread.make_child(0, 0, node(2));
    let kept = thread.make_child(0, 0, node(3));
    for _ in 0..3 {
        thread.young();
        thread.churn();
        assert!(replaced.is_cleared() && !kept.is_cleared());
    }
    assert_eq!(thread.list_ids(0), [1, 3]);
}

/// A thread whose root 0 leads to old object 2, which has young child 3 and is in the old relocation set.
fn thread_at_old_relocate_start() -> Box<Thread> {
    let mut thread = thread_with_tenuring(14);
    thread.try_make_immovable(0, node(1)).unwrap();
    thread.make_child(0, 0, node(2));
    thread.full();
    thread.major_to("O: Concurrent Select");
    thread.set(1, thread.child(0, 0));
    thread.make_child(1, 0, node(3));
    thread.forget([1]);
    thread.run_to("O: Pause Relocate Start");
    thread
}

fn assert_the_young_child_survives(mut thread: Box<Thread>) {
    thread.run_to(MAJOR_END);
    thread.churn();
    thread.young();
    thread.churn();
    assert_eq!(thread.list_ids(0), [1, 2, 3]);
}

#[test]
fn an_evacuating_page_is_scanned_where_it_lies() {
    let mut thread = thread_at_old_relocate_start();
    thread.young();
    assert_the_young_child_survives(thread);
}

#[test]
fn a_mutator_that_copies_an_old_object_during_young_marking_heals_the_copy() {
    let mut thread = thread_at_old_relocate_start();
    thread.young_to("y: Pause Mark Start");
    assert_eq!(thread.child(0, 0).map(id), Some(2));
    assert_the_young_child_survives(thread);
}

#[test]
fn a_page_promoted_in_place_remembers_only_its_live_objects() {
    let mut thread = thread_with_tenuring(0);
    (0..1800).for_each(|id| thread.push(0, node(id).with_filler(1024)).unwrap());
    thread.make(1, node(0));
    let address = thread.address(0);
    thread.young_to("y: Concurrent Select");
    let kept = thread.make_child(0, 1, node(7));
    thread.forget([1]);
    thread.run_to(MINOR_END);
    assert_eq!((thread.address(0), thread.is_young(thread.get(0))), (address, false));
    thread.young();
    thread.churn();
    assert!(!kept.is_cleared());
    assert_eq!(thread.child(0, 1).map(id), Some(7));
    assert_eq!(thread.list(0).count(), 1800);
}

#[test]
fn only_a_stale_mark_color_is_forwarded_when_a_page_is_reused() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    let first = thread.address(0);
    thread.push(0, node(2)).unwrap();
    thread.young();
    // The stale slot of object 2 and the good one of object 4 now hold the same offset.
    thread.make(1, node(3));
    assert_eq!(thread.address(1), first);
    thread.push(1, node(4)).unwrap();
    thread.young();
    assert_eq!([thread.list_ids(0), thread.list_ids(1)], [[2, 1], [4, 3]]);
}

#[test]
fn a_full_heap_is_compacted_in_place() {
    let mut thread = Toy::start(checked(8 * MB)).attach();
    let count = (0..).take_while(|&id| thread.push(id as usize % 2, node(id).with_filler(1000)).is_ok()).count() as u64;
    assert_eq!(thread.heap().statistics().used, 8 * MB);
    thread.forget([1]);
    thread.make(1, node(0).with_filler(3 * MB / 2));
    assert_eq!(thread.list_ids(0), (0..count).rev().filter(|id| id % 2 == 0).collect::<Vec<_>>());
}

/// Kills the old object in root 1 while it has a young child. Its slot must leave the remembered set with it.
fn assert_a_dead_holder_is_forgotten(mut thread: Box<Thread>) {
    let child = thread.make_child(1, 0, node(3));
    thread.forget([1]);
    thread.major();
    assert!(!child.is_cleared());
    thread.young();
    assert!(child.is_cleared());
}

/// A thread whose roots 0 and 1 hold old neighbors, in a heap with no room to copy them.
fn thread_in_a_full_heap() -> Box<Thread> {
    let mut thread = Toy::start(checked(32 * MB)).attach();
    (0..2).for_each(|root| thread.make(root, node(1)));
    thread.full();
    thread.make(2, node(2).with_filler(28 * MB - 1024));
    // The next page fills the heap. The collector is held, or that would start a cycle.
    thread.full();
    thread.young_to("Young Generation ");
    thread
}

#[test]
fn compaction_in_place_clears_the_remembered_set() {
    assert_a_dead_holder_is_forgotten(thread_in_a_full_heap());
}

#[test]
fn compaction_in_place_remembers_the_new_places() {
    let mut thread = thread_in_a_full_heap();
    let (child, first) = (thread.make_child(1, 0, node(3)), thread.address(0));
    thread.forget([0]);
    thread.major();
    assert_eq!(thread.address(1), first);
    thread.young();
    assert!(!child.is_cleared());
}

#[test]
fn sweeping_clears_the_remembered_set() {
    let mut thread = thread_with_tenuring(14);
    (0..2).for_each(|root| _ = thread.try_make_immovable(root, node(1)).unwrap());
    assert_a_dead_holder_is_forgotten(thread);
}

#[test]
fn a_pin_holds_an_object_in_place_and_holds_up_no_cycle() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    thread.make(0, node(2));
    // The page is in the relocation set already.
    thread.young_to("y: Concurrent Select");
    let pinned = thread.pin(thread.get(0));
    thread.run_to(MINOR_END);
    thread.full();
    assert_eq!(thread.address(0), pinned);
    thread.heap().unpin(pinned);
    thread.full();
    assert_ne!(thread.address(0), pinned);
    assert_eq!(id(thread.get(0)), 2);
}

#[test]
fn a_mutator_and_a_worker_agree_on_one_copy() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    thread.make_child(0, 0, node(2));
    let other_path = Global::new(&thread, thread.child(0, 0));
    thread.young_to("y: Pause Relocate Start");
    header(thread.child(0, 0).unwrap()).counter.store(5, Relaxed);
    thread.run_to(MINOR_END);
    assert_eq!(other_path.get(&thread), thread.child(0, 0));
    assert_eq!(header(other_path.get(&thread).unwrap()).counter.load(Relaxed), 5);
}

#[test]
fn forwarding_tables_outlive_the_barriers_of_a_running_thread() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    thread.young_to("y: Pause Mark End");
    thread.toy.hold_at(Some("y: Concurrent Process Non-Strong "));
    while !thread.is_poll_armed() {
        assert!(!thread.toy.is_held(), "the tables were dropped without a word to this thread");
        std::thread::yield_now();
    }
    assert!(!thread.toy.is_held());
    let toy = thread.toy;
    thread.blocked(|| toy.await_hold());
}

#[test]
fn a_full_collection_frees_a_cycle_that_spans_the_generations() {
    let mut thread = thread_with_old_holder(14);
    thread.make(1, node(2));
    thread.store(slot(thread.get(1), 0), thread.root(0));
    let watches = [thread.watch(0), thread.watch(1)];
    thread.hand_over(0, 0, 1);
    thread.forget([0]);
    thread.major();
    assert!(watches.iter().all(|watch| !watch.is_cleared()));
    thread.full();
    assert!(watches.iter().all(|watch| watch.is_cleared()));
    assert_eq!(thread.heap().statistics().used, 0);
}

#[test]
fn a_class_lives_while_an_instance_a_frame_or_the_runtime_holds_it() {
    let mut thread = thread_with_tenuring(14);
    let toy = thread.toy;
    let classes = [0, 1, 2, 3, 4].map(|id| {
        let class = thread.try_make_immovable(0, node(id)).unwrap();
        toy.classes.lock().push((id, class));
        class
    });
    thread.make(1, Spec { class: Some(classes[0]), ..node(10) });
    thread.try_make_immovable(2, Spec { class: Some(classes[1]), ..node(11) }).unwrap();
    thread.frame_class.set(Some(classes[2]));
    toy.permanent.lock().push(classes[3]);
    thread.set(0, Some(thread.immovable(classes[3])));
    thread.make_child(0, 0, node(12));
    thread.forget([0]);
    thread.major();
    assert_eq!(*toy.unloaded.lock(), [4]);
    thread.forget([1, 2]);
    thread.frame_class.set(None);
    thread.major();
    thread.churn();
    assert_eq!(*toy.unloaded.lock(), [4, 0, 1, 2]);
    assert_eq!(thread.load(slot(thread.immovable(classes[3]), 0)).map(id), Some(12));
}

#[test]
fn an_immovable_object_made_during_an_old_cycle_is_not_swept() {
    for phase in ["Y: Pause Mark Start", "O: Pause Mark End", "O: Concurrent Process", "O: Concurrent Select"] {
        let mut thread = thread_with_tenuring(14);
        thread.try_make_immovable(0, node(1)).unwrap();
        thread.major_to(phase);
        thread.try_make_immovable(1, node(2)).unwrap();
        thread.run_to(MAJOR_END);
        (0..2000).for_each(|_| _ = thread.try_make_immovable(2, node(3)).unwrap());
        assert_eq!(id(thread.get(1)), 2);
    }
}

#[test]
fn a_thread_publishes_its_mark_work_before_it_blocks() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    let child = thread.make_child(0, 0, node(2));
    thread.young_to("y: Pause Mark Start");
    // The marker skips the slot once it is healed.
    thread.child(0, 0);
    thread.run_to(MINOR_END);
    assert!(!child.is_cleared());
}

#[test]
fn marking_goes_on_if_a_mutator_finds_work_just_before_mark_end() {
    let mut thread = thread_with_tenuring(14);
    thread.make(0, node(1));
    thread.make_child(0, 0, node(2));
    let unreachable = thread.watch(0);
    thread.forget([0]);
    thread.young_to("y: Concurrent Mark ");
    thread.set(0, unreachable.get(&thread));
    thread.run_to("y: Concurrent Mark Continue");
    thread.run_to(MINOR_END);
    thread.churn();
    assert_eq!(thread.list_ids(0), [1, 2]);
}

#[test]
fn long_lists_and_wide_arrays_are_marked_by_several_workers() {
    let mut thread = Toy::start(Config { workers: Some(3), ..checked(256 * MB) }).attach();
    thread.make(0, Spec { slots: 100_000, ..node(0) });
    for index in 0..100_000 {
        thread.push(1, node(index as u64)).unwrap();
        thread.make(2, node(index as u64));
        thread.hand_over(0, index, 2);
    }
    thread.young();
    thread.full();
    assert!((0..100_000).all(|index| thread.child(0, index).map(id) == Some(index as u64)));
    assert!(thread.list(1).map(id).eq((0..100_000).rev()));
}
