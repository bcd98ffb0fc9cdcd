//! The state of one thread at one moment, in a form that outlasts the handshake that took it.

use std::collections::HashMap;
use std::time::Duration;

use rjvm_runtime::execution::stack::snapshot::{Selection, Snapshot as Stack, StoppedAt};
use rjvm_runtime::{
    Blocker, Global, Handle, KnownClass, KnownField, Obj, Ref, Thread, ThreadObject, ThreadStatus, WaitCounts, vm,
};

use super::{Clock, id_of};
use crate::heap::World;

const OWNABLE_NAME: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";
static OWNABLE: KnownClass = KnownClass::new(OWNABLE_NAME);
static OWNER: KnownField<Ref> = KnownField::new(OWNABLE_NAME, "exclusiveOwnerThread");

/// How much a snapshot holds.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// The most frames.
    pub depth: usize,
    pub synchronizers: bool,
}

pub struct Snapshot {
    pub thread: Handle,
    pub os_id: i32,
    /// A [`ThreadStatus`].
    pub status: i32,
    pub is_in_native: bool,
    pub counts: WaitCounts,
    pub cpu_time: Duration,
    /// Without the monitor that the thread waits on.
    pub stack: Stack,
    pub synchronizers: Vec<Global>,
    pub awaited: Option<Awaited>,
}

/// What a thread is stopped at.
pub struct Awaited {
    pub object: Global,
    pub how: Waiting,
    pub owner: Option<Handle>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    ToLock,
    ForNotification,
    Parked,
}

impl Snapshot {
    /// Takes a snapshot of each thread that is alive.
    pub fn of_each(t: &mut Thread, threads: &[Option<Handle>], detail: Detail) -> Vec<Option<Snapshot>> {
        let take = |t: &mut Thread, thread| {
            vm().threads
                .with(t, thread, |target| Snapshot::take(target, thread, detail.depth))
                .map(|it| Snapshot { is_in_native: it.is_in_native && it.os_id != t.os_id(), ..it })
        };
        let mut snapshots: Vec<_> = threads.iter().map(|&thread| take(t, thread?)).collect();
        find_owners(t, snapshots.iter_mut().flatten().filter_map(|it| it.awaited.as_mut()).collect());
        if detail.synchronizers {
            let owned = find_synchronizers(t);
            for snapshot in snapshots.iter_mut().flatten() {
                let own = owned.get(&id_of(snapshot.thread.get(t))).into_iter().flatten();
                snapshot.synchronizers = own.map(|lock| Global::new(lock.get(t))).collect();
            }
        }
        snapshots
    }

    pub fn of_all(t: &mut Thread, detail: Detail) -> Vec<Snapshot> {
        let threads: Vec<_> = t.platform_threads().into_iter().map(Some).collect();
        Snapshot::of_each(t, &threads, detail).into_iter().flatten().collect()
    }

    fn take(target: &Thread, thread: Handle, depth: usize) -> Snapshot {
        let status = ThreadObject(target.carrier()).status_code();
        let mut stack = Stack::of_carrier(target, Selection { max_depth: depth, with_hidden: true });
        stack.locks.retain(|lock| holds(target, lock.object.get(target)));
        let is_at_native_method = || target.java_frames().next().is_some_and(|frame| frame.method.is_native());
        Snapshot {
            thread,
            os_id: target.os_id(),
            status,
            is_in_native: status == ThreadStatus::Runnable as i32
                && target.mutator.is_blocked()
                && is_at_native_method(),
            counts: target.wait_counts(),
            cpu_time: Clock::Total.read(target),
            synchronizers: Vec::new(),
            awaited: awaited(target, status, stack.stopped_at.take()),
            stack,
        }
    }
}

fn awaited(target: &Thread, status: i32, monitor: Option<StoppedAt>) -> Option<Awaited> {
    let is = |wanted: ThreadStatus| status == wanted as i32;
    let (object, how) = match monitor {
        Some(monitor) if is(ThreadStatus::Blocked) => (monitor.object, Waiting::ToLock),
        Some(monitor) if !is(ThreadStatus::Runnable) => (monitor.object, Waiting::ForNotification),
        None if is(ThreadStatus::Parked) || is(ThreadStatus::TimedParked) => {
            (Global::new(ThreadObject(target.carrier()).park_blocker()?), Waiting::Parked)
        }
        _ => return None,
    };
    Some(Awaited { object, how, owner: None })
}

/// Whether a thread really holds an object of its lock stack: `Object.wait` lets go of one, but leaves it there.
fn holds(target: &Thread, object: Obj<'_>) -> bool {
    !matches!(target.blocker(), Some(Blocker::Waiting(released)) if released.get(target) == object)
}

fn owner_of_synchronizer(object: Obj<'_>) -> Option<Obj<'_>> {
    OWNABLE.get().filter(|class| object.is_instance_of(class)).and_then(|_| object.get_ref(&OWNER))
}

/// A monitor does not record its owner, so every thread is asked, if any monitor in question is locked at all.
fn find_owners(t: &mut Thread, awaited: Vec<&mut Awaited>) {
    let (parked, mut monitors): (Vec<_>, Vec<_>) = awaited.into_iter().partition(|it| it.how == Waiting::Parked);
    for awaited in parked {
        awaited.owner = owner_of_synchronizer(awaited.object.get(t)).map(Obj::handle);
    }
    monitors.retain(|awaited| awaited.object.get(t).is_locked());
    if monitors.is_empty() {
        return;
    }
    let locks_of =
        |target: &Thread| target.locks_from(0).filter(|&it| holds(target, it)).map(Global::new).collect::<Vec<_>>();
    let threads = t.platform_threads().into_iter();
    let held: Vec<_> = threads.filter_map(|thread| Some((thread, vm().threads.with(t, thread, locks_of)?))).collect();
    // Addresses serve as keys, since no safepoint passes from here on.
    let owners = held.iter().flat_map(|(thread, locks)| locks.iter().map(|lock| (lock.get(t).raw(), *thread)));
    let owners: HashMap<_, _> = owners.collect();
    for awaited in monitors {
        awaited.owner = owners.get(&awaited.object.get(t).raw()).copied();
    }
}

/// The `java.util.concurrent` locks that are held, by the id of their owner.
fn find_synchronizers(t: &mut Thread) -> HashMap<i64, Vec<Global>> {
    let mut owned = HashMap::<_, Vec<_>>::new();
    World::stop(t, "ThreadDump", |world| {
        world.for_each_object(&[], |object| {
            if let Some(owner) = owner_of_synchronizer(object) {
                owned.entry(id_of(owner)).or_default().push(Global::new(object));
            }
        });
    });
    owned
}
