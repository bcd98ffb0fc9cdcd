//! Management and diagnostics of a running VM: the platform beans, the JDK's tools, and what happens on a failure.
//!
//! Nothing here starts a thread or runs Java code until something asks for it.

// These macros panic if their stream is closed or full.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod agents;
mod failure;
mod flags;
mod heap;
mod management;
mod memory_pools;
mod threads;
mod tools;

use std::sync::LazyLock;
use std::time::SystemTime;

use rjvm_collector::Activity;
use rjvm_runtime::{Builtin, JavaResult, KnownField, KnownMethod, Method, Natives, Obj, Ref, Thread, vm};

static START_AGENT: KnownMethod = KnownMethod::new("jdk/internal/agent/Agent", "startAgent", "()V");
static LOAD_MODULE: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

/// When the VM started, in milliseconds since 1970.
static START_TIME: LazyLock<u64> = LazyLock::new(|| {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_sub(vm().started.elapsed()).as_millis() as u64
});

/// Everything that the runtime needs from the crates above it. From here on, a crash is reported.
pub fn natives() -> Natives {
    failure::report_crashes();
    Natives { builtin, started, cycle_ended, out_of_memory: failure::out_of_memory, ..rjvm_natives::natives() }
}

fn builtin(method: &Method) -> Option<Builtin> {
    (rjvm_natives::natives().builtin)(method).or_else(|| management::builtin(method))
}

fn started(t: &mut Thread) -> JavaResult<()> {
    (rjvm_natives::natives().started)(t)?;
    tools::start(t)?;
    agents::start(t)?;
    if vm().options.properties.iter().any(|(name, _)| name.starts_with(b"com.sun.management")) {
        START_AGENT.call(t, &[])?;
    }
    Ok(())
}

fn cycle_ended(activity: Activity) {
    management::notify(memory_pools::record_cycle(activity));
    tools::update_counters();
}

/// Loads one of the JDK's modules, which the program may not have asked for.
fn load_module(t: &mut Thread, name: &str) -> JavaResult<()> {
    let name = t.new_string(name)?;
    LOAD_MODULE.call(t, &[name.into()]).map(drop)
}

/// One of the system properties that the VM supplies.
fn property(name: &str) -> String {
    String::from_utf8_lossy(vm().options.property(name).unwrap_or_default()).into()
}

/// The text of a `String` field.
fn text_in(object: Obj<'_>, field: &KnownField<Ref>) -> String {
    object.get_ref(field).map(Obj::string_lossy).unwrap_or_default()
}

/// Clears the pending exception, and describes it.
fn take_failure(t: &Thread) -> String {
    t.take_pending().map(|failure| t.describe_throwable(failure)).unwrap_or_default()
}
