//! The stacks of other threads.

use rjvm_classfile::VmAnnotations;
use rjvm_runtime::execution::stack::backtrace::depth_limit;
use rjvm_runtime::execution::stack::snapshot::{HeldLock, Selection, Snapshot};
use rjvm_runtime::{
    Arguments, Handle, JavaResult, KnownClass, KnownMethod, Obj, Thread, ThreadObject, Value, VirtualThread, throw, vm,
};

use super::elements::stack_trace_elements;
use crate::export::Unused;
use crate::exports;
use crate::to_java::{self, known_class};

known_class!(snapshot = "jdk/internal/vm/ThreadSnapshot" {
    NAME: Ref = "name",
    STATUS: i32 = "threadStatus",
    CARRIER: Ref = "carrierThread",
    STACK_TRACE: Ref = "stackTrace",
    LOCKS: Ref = "locks",
    BLOCKER_KIND: i32 = "blockerTypeOrdinal",
    BLOCKER: Ref = "blockerObject",
});
known_class!(lock = "jdk/internal/vm/ThreadSnapshot$ThreadLock" { DEPTH: i32 = "depth", OBJECT: Ref = "obj" });

static FORMAT_TRACE: KnownMethod = KnownMethod::new(
    "java/lang/StackTraceElement",
    "of",
    "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;",
);
static STACK_TRACE: KnownClass = KnownClass::new("[Ljava/lang/StackTraceElement;");

/// `ThreadSnapshot.BlockerLockType`.
enum BlockerKind {
    Parked,
    Entering,
    Waiting,
}

/// How many frames from the top a `@Scoped` method can be. Those methods call only a few small ones.
const SCOPED_DEPTH: usize = 16;

fn visible(max_depth: usize) -> Selection {
    Selection { max_depth, with_hidden: false }
}

fn lock_object(t: &mut Thread, held: &HeldLock) -> JavaResult<Handle> {
    let lock = to_java::object(t, &lock::CLASS, &[(&lock::OBJECT, Some(held.object.handle()))])?;
    lock.get(t).set(&lock::DEPTH, held.frame.map_or(-1, |frame| frame as i32));
    Ok(lock)
}

fn snapshot_object(t: &mut Thread, thread: Handle, stack: Snapshot) -> JavaResult<Handle> {
    let object = thread.get(t);
    let carrier = VirtualThread::of(object).and_then(VirtualThread::carrier);
    let status = match (VirtualThread::of(object), carrier) {
        (Some(unmounted), None) => unmounted.status() as i32,
        _ => ThreadObject(carrier.unwrap_or(object)).status_code(),
    };
    let (kind, blocker) = match &stack.stopped_at {
        Some(stop) if stop.is_waiting => (BlockerKind::Waiting, Some(stop.object.handle())),
        Some(stop) => (BlockerKind::Entering, Some(stop.object.handle())),
        None => (BlockerKind::Parked, ThreadObject(object).park_blocker().map(Obj::handle)),
    };
    let (name, carrier) = (ThreadObject(object).name_object().map(Obj::handle), carrier.map(Obj::handle));
    let trace = stack_trace_elements(t, &stack.frames)?;
    let fields = [
        (&snapshot::NAME, name),
        (&snapshot::CARRIER, carrier),
        (&snapshot::BLOCKER, blocker),
        (&snapshot::STACK_TRACE, FORMAT_TRACE.call(t, &[trace.into()])?.object()),
        (&snapshot::LOCKS, Some(to_java::array(t, &lock::CLASS, &stack.locks, lock_object)?)),
    ];
    let snapshot = to_java::object(t, &snapshot::CLASS, &fields)?;
    snapshot.get(t).set(&snapshot::STATUS, status);
    snapshot.get(t).set(&snapshot::BLOCKER_KIND, kind as i32);
    Ok(snapshot)
}

/// `ScopedMemoryAccess.closeScope0`. The session is marked closed, so no new access to it succeeds. This waits for the
/// ones that have already passed that check, and has loops that made it only once make it again.
pub fn close_scope(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let Some(session) = arguments.handle(1) else { throw!(t, NullPointerException) };
    let is_accessing = |target: &Thread| {
        target.context.is_session_closed.set(true);
        let mut frames = target.java_frames().take(SCOPED_DEPTH);
        frames.any(|frame| {
            frame.method.annotations().contains(VmAnnotations::SCOPED) && frame.may_use(session.get(target))
        })
    };
    for thread in t.platform_threads() {
        while vm().threads.with(t, thread, is_accessing) == Some(true) {
            t.blocked(std::thread::yield_now);
        }
    }
    Ok(Value::Void)
}

exports!(
    fn JVM_GetStackTrace(t: &mut Thread, thread: Handle) -> JavaResult<Option<Handle>> {
        let stack = Snapshot::of(t, thread, visible(depth_limit()));
        stack.map(|stack| stack_trace_elements(t, &stack.frames)).transpose()
    }

    /// A thread that has ended has a null in the result.
    fn JVM_DumpThreads(t: &mut Thread, _class: Unused, threads: Handle) -> JavaResult<Handle> {
        let (trace_class, count) = (STACK_TRACE.load(t)?, threads.get(t).length());
        t.new_array_from(trace_class, &Vec::from_iter(0..count), |t, &index| {
            let thread = threads.get(t).element(index).map(Obj::handle);
            let stack = thread.and_then(|thread| Snapshot::of(t, thread, visible(usize::MAX)));
            stack.map(|stack| stack_trace_elements(t, &stack.frames)).transpose()
        })
    }

    fn JVM_CreateThreadSnapshot(t: &mut Thread, thread: Handle) -> JavaResult<Option<Handle>> {
        Snapshot::of(t, thread, visible(usize::MAX)).map(|stack| snapshot_object(t, thread, stack)).transpose()
    }
);
