//! Every way to read or write a reference has its barriers.

use rjvm_collector::Obj;

use crate::toy::*;

/// Makes slot 0 of the second object hold what slot 0 of the first does. It was null.
type Transfer = fn(&Thread, Obj<'_>, Obj<'_>);

const TRANSFERS: [(&str, Transfer); 5] = [
    ("a store", |thread, from, to| thread.store(slot(to, 0), thread.load(slot(from, 0)))),
    ("an exchange", |thread, from, to| assert_eq!(thread.swap(slot(to, 0), thread.load(slot(from, 0))), None)),
    ("a compare-and-swap", |thread, from, to| {
        assert_eq!(thread.compare_exchange(slot(to, 0), None, thread.load(slot(from, 0))), None)
    }),
    // SAFETY: each object has two slots.
    ("an array copy", |thread, from, to| unsafe { thread.copy_references(slot(from, 0), slot(to, 0), 2) }),
    // SAFETY: the two objects have the same shape.
    ("a clone", |thread, from, to| unsafe { thread.copy_contents(from, to, 8) }),
];

#[test]
fn a_young_reference_in_an_old_object_is_remembered() {
    for (name, transfer) in TRANSFERS {
        let mut thread = thread_with_old_holder(14);
        thread.make(1, node(1));
        let child = thread.make_child(1, 0, node(2));
        transfer(&thread, thread.get(1), thread.get(0));
        thread.forget([1]);
        thread.young();
        assert!(!child.is_cleared(), "after {name}");
    }
}

#[test]
fn a_stale_reference_is_healed_on_its_way() {
    for (name, transfer) in TRANSFERS {
        let mut thread = thread_with_tenuring(14);
        thread.make(1, node(1));
        thread.make_child(1, 0, node(2));
        thread.young();
        thread.make(0, node(1));
        transfer(&thread, thread.get(1), thread.get(0));
        assert_eq!(slot(thread.get(0), 0).bits(), Obj::bits_of(thread.child(1, 0)), "after {name}");
    }
}

#[test]
fn a_reference_that_moves_during_marking_is_marked() {
    for (name, transfer) in TRANSFERS {
        let mut thread = thread_with_old_holder(14);
        thread.make(1, node(1));
        thread.make_child(1, 0, node(2));
        thread.young_to("y: Pause Mark Start");
        transfer(&thread, thread.get(1), thread.get(0));
        thread.store(slot(thread.get(1), 0), None);
        thread.run_to(MINOR_END);
        thread.young();
        thread.churn();
        assert_eq!(thread.list_ids(0), [1, 2], "after {name}");
    }
}

#[test]
fn compare_and_swap_heals_first() {
    let mut thread = thread_with_tenuring(14);
    thread.make(1, node(1));
    thread.make(0, node(2));
    thread.store(slot(thread.get(0), 0), thread.root(1));
    thread.young();
    let stale = slot(thread.get(0), 0);
    assert_ne!(stale.bits(), Obj::bits_of(thread.root(1)));
    assert_eq!(thread.compare_exchange(stale, thread.root(1), None), thread.root(1));
    assert_eq!(thread.child(0, 0), None);
}
