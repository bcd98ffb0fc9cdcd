//! A copy of what a thread's stack holds at one moment, for stack traces of other threads, thread dumps and management.

use super::JavaFrame;
use super::backtrace::Location;
use super::continuations::Frozen;
use super::frames::Frame;
use crate::{Blocker, Global, Handle, Obj, Thread, ThreadStatus, VirtualThread, vm};

#[derive(Default)]
pub struct Snapshot {
    /// The youngest first.
    pub frames: Vec<Location>,
    /// The latest first. An object is here once for each time that it was entered, also while the thread waits on it.
    pub locks: Vec<HeldLock>,
    pub stopped_at: Option<StoppedAt>,
    /// The mirrors of the classes in `frames` that could unload.
    classes: Vec<Global>,
}

pub struct HeldLock {
    pub object: Global,
    /// The index of the frame that took it, or of the next one if that is hidden. `None` if it is beyond `frames`.
    pub frame: Option<usize>,
}

/// The monitor that a thread can't get past.
pub struct StoppedAt {
    pub object: Global,
    /// In `Object.wait`, which lasts until the monitor is taken again.
    pub is_waiting: bool,
}

/// Which frames a snapshot has.
#[derive(Clone, Copy)]
pub struct Selection {
    pub max_depth: usize,
    pub with_hidden: bool,
}

impl Snapshot {
    /// One of `frames`. It is valid for as long as the snapshot is.
    pub fn location(&self, index: usize) -> Location {
        self.frames[index]
    }

    /// The stack of a platform thread, less the virtual thread that it carries. `target` is the current thread, or is
    /// stopped in a handshake.
    pub fn of_carrier(target: &Thread, selection: Selection) -> Snapshot {
        let base = target.virtual_thread_base();
        let frames = target.frames().skip_while(|frame| base.is_some_and(|base| frame.pointer < base.address));
        let locks = target.locks_from(0).take(base.map_or(usize::MAX, |base| base.lock_depth)).collect();
        let stopped_at = base.is_none().then(|| stopped_at(target)).flatten();
        Snapshot { stopped_at, ..Snapshot::new(target, frames.flat_map(Frame::java_frames), 0, locks, selection) }
    }

    /// The stack of the virtual thread that `target` carries, if any. `target` is as for the above.
    pub fn of_mounted(target: &Thread, selection: Selection) -> Option<Snapshot> {
        let depth = target.virtual_thread_base()?.lock_depth;
        // It has no frame of its own yet while it thaws.
        target.java_frames().find(|frame| !frame.method.is_hidden())?;
        let snapshot =
            Snapshot::new(target, target.java_frames(), depth, target.locks_from(depth).collect(), selection);
        Some(Snapshot { stopped_at: stopped_at(target), ..snapshot })
    }

    /// The stack of a continuation that is suspended.
    pub fn of_suspended(continuation: Obj<'_>, selection: Selection) -> Option<Snapshot> {
        let (t, frozen) = (continuation.thread(), Frozen::of(continuation)?);
        let snapshot =
            Snapshot::new(t, frozen.image().java_frames(), frozen.lock_depth(), frozen.locks().collect(), selection);
        let stopped_at =
            frozen.stopped_at().map(|(object, is_waiting)| StoppedAt { object: Global::new(object), is_waiting });
        Some(Snapshot { stopped_at, ..snapshot })
    }

    /// The stack of any thread. `None` if it has not started or has ended.
    pub fn of(t: &mut Thread, thread: Handle, selection: Selection) -> Option<Snapshot> {
        // A virtual thread's stack is in neither place while it mounts or unmounts.
        while let Some(virtual_thread) = VirtualThread::of(thread.get(t)) {
            let snapshot = match virtual_thread.carrier() {
                _ if matches!(virtual_thread.status(), ThreadStatus::New | ThreadStatus::Terminated) => return None,
                _ if virtual_thread.is_fresh() => Some(Snapshot::default()),
                None => Snapshot::of_suspended(virtual_thread.continuation(), selection),
                Some(carrier) => {
                    let (mark, carrier) = (t.handle_mark(), carrier.handle());
                    let carries_it = |target: &Thread| target.java_thread() == thread.get(target);
                    let look = |target: &Thread| carries_it(target).then(|| Snapshot::of_mounted(target, selection))?;
                    let snapshot = vm().threads.with(t, carrier, look).flatten();
                    t.release_handles(mark);
                    snapshot
                }
            };
            if snapshot.is_some() {
                return snapshot;
            }
            t.blocked(std::thread::yield_now);
        }
        vm().threads.with(t, thread, |target| Snapshot::of_carrier(target, selection))
    }

    /// `locks` are the entries of the lock stack from `depth` on.
    fn new(
        t: &Thread,
        frames: impl Iterator<Item = JavaFrame>,
        depth: usize,
        mut locks: Vec<Obj<'_>>,
        selection: Selection,
    ) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for frame in frames {
            if snapshot.frames.len() == selection.max_depth {
                break;
            }
            let own = locks.len().saturating_sub(frame.lock_count(depth + locks.len()));
            snapshot.add_locks(locks.drain(own..), Some(snapshot.frames.len()));
            if selection.with_hidden || !frame.method.is_hidden() {
                snapshot.frames.push(frame.into());
                let class = Some(frame.method.class()).filter(|class| !class.is_permanent());
                snapshot.classes.extend(class.map(|class| Global::new(class.mirror(t))));
            }
        }
        snapshot.add_locks(locks.into_iter(), None);
        snapshot
    }

    fn add_locks<'t>(&mut self, oldest_first: impl DoubleEndedIterator<Item = Obj<'t>>, frame: Option<usize>) {
        self.locks.extend(oldest_first.rev().map(|object| HeldLock { object: Global::new(object), frame }));
    }
}

fn stopped_at(target: &Thread) -> Option<StoppedAt> {
    let blocker @ (Blocker::Entering(object) | Blocker::Waiting(object)) = target.blocker()?;
    Some(StoppedAt { object: Global::new(object.get(target)), is_waiting: matches!(blocker, Blocker::Waiting(_)) })
}
