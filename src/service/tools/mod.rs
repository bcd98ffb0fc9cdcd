//! What the JDK's tools talk to: the counters file, the attach socket and the diagnostic commands.

mod attach;
pub mod commands;
mod parameters;
mod perf_data;
mod perf_format;
pub mod reports;

pub use parameters::Parameter;
pub use perf_data::update as update_counters;
use rjvm_logging::log;
use rjvm_options::Stream;
use rjvm_runtime::{JavaResult, Thread, vm};

pub fn start(t: &mut Thread) -> JavaResult<()> {
    let flags = &vm().options.flags;
    rjvm_natives::set_quit_handler(on_quit);
    if flags.use_perf_data && !flags.perf_disable_shared_mem {
        perf_data::publish().unwrap_or_else(|error| log!(Info, [Perf], "No counters file for jps and jstat: {error}"));
    }
    attach::remove_stale_socket();
    // Without SIGQUIT, a tool cannot ask for the socket.
    if attach::is_allowed() && (flags.start_attach_listener || flags.reduce_signal_usage) {
        attach::listen(t)?;
    }
    Ok(())
}

fn on_quit(t: &mut Thread) {
    if attach::is_requested() {
        // A monitor that attaches also reads the counters.
        perf_data::update();
        // The dispatcher reports an exception.
        _ = attach::listen(t);
    } else {
        let flags = crate::flags::current().clone();
        let mut dump = crate::threads::dump(t, flags.print_concurrent_locks) + "Heap\n" + &reports::heap_summary();
        if flags.print_class_histogram {
            dump += &crate::heap::histogram(t, true);
        }
        t.blocked(|| Stream::Stdout.print(dump));
    }
}
