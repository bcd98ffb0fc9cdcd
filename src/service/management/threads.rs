//! `ThreadMXBean`. It knows platform threads only, by id; the id 0 is the current thread.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rjvm_natives::builtin::BuiltinTable;
use rjvm_natives::{builtins, required, to_java};
use rjvm_runtime::{
    Arguments, Global, Handle, JavaResult, KnownClass, KnownMethod, Thread, Value, WaitCounts, vm, well_known,
};

use super::counters::{ALLOCATED_MEMORY, CONTENTION_MONITORING, CPU_TIME, long};
use crate::threads::{self, Clock, Detail, Snapshot, id_of};

const INFO: &str = "java/lang/management/ThreadInfo";
static INFO_CLASS: KnownClass = KnownClass::new(INFO);
static NEW_INFO: KnownMethod = KnownMethod::new(
    INFO,
    "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
     [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V",
);
/// Joins a thread's status in a `ThreadInfo`.
const IN_NATIVE: i32 = 0x0040_0000;

/// By thread id, the times at which contention monitoring was turned on.
static BASELINES: Mutex<BTreeMap<i64, WaitCounts>> = Mutex::new(BTreeMap::new());

pub const BUILTINS: BuiltinTable = builtins! {
    "sun/management/ThreadImpl" {
        "getThreadInfo1" => fill_infos,
        "dumpThreads0" => dump_threads,
        "getThreadTotalCpuTime0" => |t, arguments| measure_one(t, arguments, total_time),
        "getThreadTotalCpuTime1" => |t, arguments| measure_many(t, arguments, total_time),
        "getThreadUserCpuTime0" => |t, arguments| measure_one(t, arguments, user_time),
        "getThreadUserCpuTime1" => |t, arguments| measure_many(t, arguments, user_time),
        "getThreadAllocatedMemory0" => |t, arguments| measure_one(t, arguments, allocated),
        "getThreadAllocatedMemory1" => |t, arguments| measure_many(t, arguments, allocated),
        "getTotalThreadAllocatedMemory" => |_, _| long(total_allocated()),
        "setThreadCpuTimeEnabled0" => |_, arguments| switch(&CPU_TIME, arguments),
        "setThreadAllocatedMemoryEnabled0" => |_, arguments| switch(&ALLOCATED_MEMORY, arguments),
        "setThreadContentionMonitoringEnabled0" => |_, arguments| switch(&CONTENTION_MONITORING, arguments),
        "resetContentionTimes0" => reset_contention_times,
        "resetPeakThreadCount0" => |_, _| {
            vm().threads.reset_peak();
            Ok(Value::Void)
        },
        "findMonitorDeadlockedThreads0" => |t, _| deadlocked(t, true),
        "findDeadlockedThreads0" => |t, _| deadlocked(t, false),
    }
};

fn switch(flag: &AtomicBool, arguments: Arguments) -> JavaResult<Value> {
    flag.store(arguments.boolean(0), Ordering::Relaxed);
    Ok(Value::Void)
}

/// The thread for each id of a `long[]`, if it is alive, or all threads for a null.
fn threads_in_first_argument(t: &Thread, arguments: Arguments) -> Vec<Option<Handle>> {
    match arguments.handle(0) {
        Some(ids) => ids.get(t).elements().to_vec().into_iter().map(|id| t.platform_thread(id)).collect(),
        None => t.platform_threads().into_iter().map(Some).collect(),
    }
}

type Measure = fn(&Thread) -> i64;

fn total_time(thread: &Thread) -> i64 {
    Clock::Total.read(thread).as_nanos() as i64
}

fn user_time(thread: &Thread) -> i64 {
    Clock::User.read(thread).as_nanos() as i64
}

fn allocated(thread: &Thread) -> i64 {
    thread.mutator.allocated_bytes() as i64
}

fn total_allocated() -> u64 {
    /// A thread that is just ending is in neither sum, and the total must never fall.
    static HIGHEST: Mutex<u64> = Mutex::new(0);
    let ended = vm().threads.counts().allocated_by_ended;
    let total = ended + vm().heap.mutators().iter().map(|mutator| mutator.allocated_bytes()).sum::<u64>();
    let mut highest = HIGHEST.lock();
    *highest = total.max(*highest);
    *highest
}

/// -1 for a thread that is not alive.
fn measure(t: &mut Thread, thread: Option<Handle>, figure: Measure) -> i64 {
    thread.and_then(|thread| vm().threads.with(t, thread, figure)).unwrap_or(-1)
}

fn measure_one(t: &mut Thread, arguments: Arguments, figure: Measure) -> JavaResult<Value> {
    let id = arguments.long(0);
    if id == 0 || id == id_of(t.carrier()) {
        return Ok(figure(t).into());
    }
    let thread = t.platform_thread(id);
    Ok(measure(t, thread, figure).into())
}

fn measure_many(t: &mut Thread, arguments: Arguments, figure: Measure) -> JavaResult<Value> {
    let figures: Vec<_> =
        threads_in_first_argument(t, arguments).into_iter().map(|it| measure(t, it, figure)).collect();
    required(t, arguments, 1)?.get(t).elements().copy_from(0, &figures);
    Ok(Value::Void)
}

fn reset_contention_times(t: &mut Thread, _: Arguments) -> JavaResult<Value> {
    let counts = |thread: &Thread| (id_of(thread.carrier()), thread.wait_counts());
    let baselines =
        t.platform_threads().into_iter().filter_map(|thread| vm().threads.with(t, thread, counts)).collect();
    *BASELINES.lock() = baselines;
    Ok(Value::Void)
}

fn deadlocked(t: &mut Thread, monitors_only: bool) -> JavaResult<Value> {
    let threads: Vec<_> = threads::find_deadlocks(t, monitors_only).into_iter().flatten().map(|it| it.thread).collect();
    if threads.is_empty() {
        return Ok(Value::NULL);
    }
    to_java::array(t, &well_known::THREAD, &threads, |_, &thread| Ok(thread)).map(Into::into)
}

/// A negative depth asks for the whole stack.
fn depth(arguments: Arguments, slot: usize) -> usize {
    usize::try_from(arguments.int(slot)).unwrap_or(usize::MAX)
}

fn fill_infos(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let infos = infos(t, arguments, Detail { depth: depth(arguments, 1), synchronizers: false }, false)?;
    t.array_copy(Some(infos), 0, arguments.handle(2), 0, infos.get(t).length() as i32).map(Into::into)
}

fn dump_threads(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let detail = Detail { depth: depth(arguments, 3), synchronizers: arguments.boolean(2) };
    infos(t, arguments, detail, arguments.boolean(1)).map(Into::into)
}

/// A `ThreadInfo[]`, with null for a thread that is not alive.
fn infos(t: &mut Thread, arguments: Arguments, detail: Detail, with_monitors: bool) -> JavaResult<Handle> {
    let threads = threads_in_first_argument(t, arguments);
    let snapshots = Snapshot::of_each(t, &threads, detail);
    let class = INFO_CLASS.load(t)?;
    t.new_array_from(class, &snapshots, |t, snapshot| {
        snapshot.as_ref().map(|it| new_info(t, it, with_monitors)).transpose()
    })
}

fn new_info(t: &mut Thread, snapshot: &Snapshot, with_monitors: bool) -> JavaResult<Handle> {
    let (now, base) =
        (snapshot.counts, BASELINES.lock().get(&id_of(snapshot.thread.get(t))).copied().unwrap_or_default());
    let is_timed = CONTENTION_MONITORING.load(Ordering::Relaxed);
    let time =
        |now: Duration, base| Value::Long(if is_timed { now.saturating_sub(base).as_millis() as i64 } else { -1 });
    let objects = |t: &mut Thread, objects: Vec<&Global>| {
        to_java::array(t, &well_known::OBJECT, &objects, |_, it| Ok(it.handle()))
    };

    let monitors = snapshot.stack.locks.iter().filter(|_| with_monitors);
    let (monitors, depths): (Vec<_>, Vec<_>) =
        monitors.map(|it| (&it.object, it.frame.map_or(-1, |at| at as i32))).unzip();
    let arguments = [
        snapshot.thread.into(),
        Value::Int(snapshot.status | if snapshot.is_in_native { IN_NATIVE } else { 0 }),
        snapshot.awaited.as_ref().map(|awaited| awaited.object.handle()).into(),
        snapshot.awaited.as_ref().and_then(|awaited| awaited.owner).into(),
        Value::Long(now.blocked as i64),
        time(now.blocked_time, base.blocked_time),
        Value::Long(now.waited as i64),
        time(now.waited_time, base.waited_time),
        rjvm_natives::stack_trace_elements(t, &snapshot.stack.frames)?.into(),
        objects(t, monitors)?.into(),
        t.new_array_of(&depths)?.into(),
        objects(t, snapshot.synchronizers.iter().collect())?.into(),
    ];
    NEW_INFO.construct(t, &arguments)
}
