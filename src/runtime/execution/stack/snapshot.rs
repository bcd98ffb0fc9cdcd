//! A copy of what a thread's stack holds at one moment, for stack traces of other threads, thread dumps and management.

use super::JavaFrame;
use super::backtrace::Location;
use super::frames::Frame;
use crate::execution::continuations::Frozen;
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
        let locks = target.locks_from(0).take(base.map_or(usize::MAX, |base| base.lock_depth));
        let mut builder = Builder::new(target, locks, selection);
        builder.add_frames(frames.flat_map(Frame::java_frames), 0);
        builder.finish(None, base.is_none().then(|| stopped_at(target)).flatten())
    }

    /// The stack of the virtual thread that `target` carries, if any. `target` is as for the above.
    pub fn of_mounted(target: &Thread, selection: Selection) -> Option<Snapshot> {
        let depth = target.virtual_thread_base()?.lock_depth;
        // It has no frame of its own for a moment, as it starts or resumes.
        target.locations().find(|location| !location.method.is_hidden())?;
        let mut builder = Builder::new(target, target.locks_from(depth), selection);
        builder.add_frames(target.java_frames(), depth);
        Some(builder.finish(target.frozen_rest(), stopped_at(target)))
    }

    /// The stack of a continuation that is suspended.
    pub fn of_suspended(continuation: Obj<'_>, selection: Selection) -> Option<Snapshot> {
        let frozen = Frozen::of(continuation)?;
        Some(Builder::new(continuation.thread(), frozen.locks(), selection).finish(Some(frozen), frozen.stopped_at()))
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
}

struct Builder<'t> {
    thread: &'t Thread,
    selection: Selection,
    /// The locks that no frame has claimed yet, oldest first.
    locks: Vec<Obj<'t>>,
    snapshot: Snapshot,
}

impl<'t> Builder<'t> {
    fn new(thread: &'t Thread, locks: impl Iterator<Item = Obj<'t>>, selection: Selection) -> Builder<'t> {
        Builder { thread, selection, locks: locks.collect(), snapshot: Snapshot::default() }
    }

    fn is_full(&self) -> bool {
        self.snapshot.frames.len() == self.selection.max_depth
    }

    /// The frames take the lock stack to have `lock_depth` entries below those of the builder.
    fn add_frames(&mut self, mut frames: impl Iterator<Item = JavaFrame>, lock_depth: usize) {
        while let Some(frame) = frames.next().filter(|_| !self.is_full()) {
            self.claim_locks(frame.lock_count(lock_depth + self.locks.len()), Some(self.snapshot.frames.len()));
            if self.selection.with_hidden || !frame.method.is_hidden() {
                self.snapshot.frames.push(frame.into());
                let class = Some(frame.method.class()).filter(|class| !class.is_permanent());
                self.snapshot.classes.extend(class.map(|class| Global::new(class.mirror(self.thread))));
            }
        }
    }

    fn claim_locks(&mut self, count: usize, frame: Option<usize>) {
        let claimed = self.locks.drain(self.locks.len().saturating_sub(count)..).rev();
        self.snapshot.locks.extend(claimed.map(|object| HeldLock { object: Global::new(object), frame }));
    }

    fn finish(mut self, frozen: Option<Frozen<'t>>, stopped_at: Option<(Obj<'t>, bool)>) -> Snapshot {
        let mut segments = frozen.into_iter().flat_map(Frozen::segments);
        while let Some(segment) = segments.next().filter(|_| !self.is_full()) {
            self.add_frames(segment.image().java_frames(), segment.lock_depth());
        }
        self.claim_locks(usize::MAX, None);
        let stopped_at = stopped_at.map(|(object, is_waiting)| StoppedAt { object: Global::new(object), is_waiting });
        Snapshot { stopped_at, ..self.snapshot }
    }
}

fn stopped_at(target: &Thread) -> Option<(Obj<'_>, bool)> {
    let blocker @ (Blocker::Entering(object) | Blocker::Waiting(object)) = target.blocker()?;
    Some((object.get(target), matches!(blocker, Blocker::Waiting(_))))
}
