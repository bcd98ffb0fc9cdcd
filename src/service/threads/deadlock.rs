//! Finding threads that wait for each other's locks.
//!
//! Snapshots are of different moments, so a cycle in them may never have existed. A cycle counts only if a second
//! round finds each of its threads still in the same wait: then all were in those waits at once.

use std::collections::HashMap;

use rjvm_runtime::Thread;

use super::snapshot::Waiting;
use super::{Detail, Snapshot, id_of};

/// The deadlocks, each as its threads in the order in which they wait for one another.
pub fn find_deadlocks(t: &mut Thread, monitors_only: bool) -> Vec<Vec<Snapshot>> {
    let owner = |t: &Thread, snapshot: &Snapshot| {
        let awaited = snapshot.awaited.as_ref()?;
        let counts = awaited.how == Waiting::ToLock || (awaited.how == Waiting::Parked && !monitors_only);
        awaited.owner.filter(|_| counts).map(|owner| id_of(owner.get(t)))
    };
    let first = Snapshot::of_all(t, Detail::default());
    let indexes: HashMap<_, _> = first.iter().enumerate().map(|(index, it)| (id_of(it.thread.get(t)), index)).collect();
    let waits_for: Vec<_> = first.iter().map(|snapshot| indexes.get(&owner(t, snapshot)?).copied()).collect();

    let confirm = |cycle: Vec<usize>| {
        let threads: Vec<_> = cycle.iter().map(|&index| Some(first[index].thread)).collect();
        let second = Snapshot::of_each(t, &threads, Detail { depth: usize::MAX, synchronizers: false });
        let state = |it: &Snapshot| (owner(t, it), it.counts.blocked, it.counts.waited);
        cycle.iter().zip(second).map(|(&index, again)| again.filter(|it| state(it) == state(&first[index]))).collect()
    };
    cycles(&waits_for).into_iter().filter_map(confirm).collect()
}

/// The cycles of a graph in which each node has at most one successor.
fn cycles(successors: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut is_seen = vec![false; successors.len()];
    let from = |start| {
        let walk = std::iter::successors(Some(start), |&node| successors[node]);
        let mut path: Vec<_> = walk.take_while(|&node| !std::mem::replace(&mut is_seen[node], true)).collect();
        let next = successors[*path.last()?]?;
        Some(path.split_off(path.iter().position(|&node| node == next)?))
    };
    (0..successors.len()).filter_map(from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn threads_that_only_wait_for_a_cycle_are_not_in_it() {
        let successors = [Some(1), Some(2), Some(1), None, Some(2), Some(3), Some(6)];
        assert_eq!(super::cycles(&successors), [vec![1, 2], vec![6]]);
    }
}
