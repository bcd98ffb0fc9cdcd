//! The VM-wide counters and switches behind the runtime, class-loading, compilation and thread beans.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rjvm_logging::{Level, Tag};
use rjvm_natives::builtin::BuiltinTable;
use rjvm_natives::builtins;
use rjvm_runtime::{Arguments, JavaResult, Thread, Value, throw, vm};

use crate::memory_pools::Pool;

pub static CONTENTION_MONITORING: AtomicBool = AtomicBool::new(false);
pub static CPU_TIME: AtomicBool = AtomicBool::new(true);
pub static ALLOCATED_MEMORY: AtomicBool = AtomicBool::new(true);

pub const BUILTINS: BuiltinTable = builtins! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |t, _| t.new_string("4.0").map(Into::into),
        "initOptionalSupportFields" => support_everything,
        "isThreadContentionMonitoringEnabled" => |_, _| Ok(CONTENTION_MONITORING.load(Ordering::Relaxed).into()),
        "isThreadCpuTimeEnabled" => |_, _| Ok(CPU_TIME.load(Ordering::Relaxed).into()),
        "isThreadAllocatedMemoryEnabled" => |_, _| Ok(ALLOCATED_MEMORY.load(Ordering::Relaxed).into()),
        "getVerboseClass" => |_, _| Ok(rjvm_logging::enabled(&[Tag::Class, Tag::Load], Level::Info).into()),
        "getVerboseGC" => |_, _| Ok(rjvm_logging::enabled(&[Tag::Gc], Level::Info).into()),
        "getTotalClassCount" => |_, _| long(vm().classes.counts().loaded),
        "getUnloadedClassCount" => |_, _| long(vm().classes.counts().unloaded),
        "getLoadedClassSize" => |_, _| long(Pool::Metaspace.usage().used as u64),
        "getProcessId" => |_, _| int(std::process::id() as usize),
        "getStartupTime" => |_, _| long(*crate::START_TIME),
        "getUptime0" => |_, _| millis(vm().started.elapsed()),
        "getTotalCompileTime" => |_, _| millis(vm().execution.compilations.time()),
        "getTotalThreadCount" => |_, _| long(vm().threads.counts().started),
        "getLiveThreadCount" => |_, _| int(vm().threads.counts().live),
        "getPeakThreadCount" => |_, _| int(vm().threads.counts().peak),
        "getDaemonThreadCount" => |_, _| int(vm().threads.counts().daemons),
        "getSafepointCount" => |_, _| long(all_totals().map(|it| it.pauses).sum()),
        "getTotalSafepointTime" => |_, _| millis(all_totals().map(|it| it.pause_time).sum()),
        "getSafepointSyncTime" => not_measured,
        "getTotalApplicationNonStoppedTime" => not_measured,
        "getUnloadedClassSize" => not_measured,
        "getClassLoadingTime" => not_measured,
        "getMethodDataSize" => not_measured,
        "getInitializedClassCount" => not_measured,
        "getClassInitializationTime" => not_measured,
        "getClassVerificationTime" => not_measured,
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => |_, arguments| log_to_stdout(&["class+load", "class+unload"], arguments.boolean(0)),
    }
    "sun/management/MemoryImpl" {
        "setVerboseGC" => |_, arguments| log_to_stdout(&["gc"], arguments.boolean(1)),
    }
    "sun/management/HotspotThread" {
        "getInternalThreadCount" => |t, _| {
            throw!(t, UnsupportedOperationException, "rjvm does not list its own threads")
        },
    }
};

pub fn int(value: usize) -> JavaResult<Value> {
    Ok(Value::Int(value as i32))
}

pub fn long(value: u64) -> JavaResult<Value> {
    Ok(Value::Long(value as i64))
}

pub fn millis(time: Duration) -> JavaResult<Value> {
    long(time.as_millis() as u64)
}

/// For the counters of HotSpot's internal beans that rjvm does not keep.
fn not_measured(_: &mut Thread, _: Arguments) -> JavaResult<Value> {
    Ok(Value::Long(-1))
}

fn all_totals() -> impl Iterator<Item = rjvm_collector::Totals> {
    vm().heap.statistics().totals().into_iter()
}

fn support_everything(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let class = arguments.method().class();
    for field in class.fields().iter().filter(|field| field.name().ends_with(b"Support")) {
        class.mirror(t).write(field, true.into());
    }
    Ok(Value::Void)
}

fn log_to_stdout(selections: &[&str], is_on: bool) -> JavaResult<Value> {
    for selection in selections {
        let argument = format!("-Xlog:{selection}={}", if is_on { "info" } else { "off" });
        rjvm_logging::configure(argument.as_ref()).expect("the selections are valid");
    }
    Ok(Value::Void)
}
