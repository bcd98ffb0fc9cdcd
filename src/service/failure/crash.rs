//! The report of a fatal signal or a panic, written to standard error and to a file. Then the process aborts.
//!
//! The VM is broken by now, so this is a best effort that ignores the rules of signal handlers. The report is a list of
//! steps. If one faults, the handler is entered again and goes on with the next; if one hangs, an alarm ends it all.

use std::backtrace::Backtrace;
use std::ffi::{OsString, c_int, c_void};
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use nix::sys::prctl;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction, signal};
use nix::unistd::{alarm, gettid};
use rjvm_compiler::abi::{MethodHeader, frame};
use rjvm_options::{Flags, Stream};
use rjvm_runtime::execution::optimized::after_null_fault;
use rjvm_runtime::execution::stack::backtrace::Location;
use rjvm_runtime::{Method, Thread, try_vm};

use super::machine::Registers;

const SECONDS_TO_REPORT: u32 = 60;
const MOST_FRAMES: usize = 100;

const STEPS: &[fn(&Report)] = &[
    Report::cause,
    Report::registers,
    Report::running_method,
    Report::java_frames,
    Report::native_frames,
    Report::state_of_vm,
    Report::conclude,
];

static REPORTER: AtomicI32 = AtomicI32::new(0);
static REPORT: OnceLock<Report> = OnceLock::new();
static NEXT_STEP: AtomicUsize = AtomicUsize::new(0);

struct Report {
    cause: String,
    registers: Option<Registers>,
    file: Option<(PathBuf, File)>,
}

pub fn report_crashes() {
    std::panic::set_hook(Box::new(|panic| crash(panic.to_string(), None)));
    let action = SigAction::new(SigHandler::SigAction(on_signal), SaFlags::SA_NODEFER, SigSet::empty());
    for signal in [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGTRAP] {
        // SAFETY: the handler returns only to generated code, having just looked up where.
        unsafe { sigaction(signal, &action) }.expect("these signals can be caught");
    }
}

extern "C" fn on_signal(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the signal's description and the thread's context.
    let (address, registers) = unsafe { ((*info).si_addr(), Registers::of(&*context.cast())) };
    if let Some(pc) = after_null_fault(registers.pc(), address.addr()).filter(|_| number == libc::SIGSEGV) {
        // SAFETY: as above. The kernel restores the context when the handler returns.
        return Registers::set_pc(unsafe { &mut *context.cast() }, pc);
    }
    let name = Signal::try_from(number).map_or("A signal", Signal::as_str);
    crash(format!("{name} at pc={:#x}, touching {address:p}", registers.pc()), Some(registers))
}

fn crash(cause: String, registers: Option<Registers>) -> ! {
    let thread = gettid().as_raw();
    match REPORTER.compare_exchange(0, thread, Ordering::AcqRel, Ordering::Acquire) {
        Ok(_) => {
            // SAFETY: the handler only ends the process.
            _ = unsafe { signal(Signal::SIGALRM, SigHandler::Handler(on_alarm)) };
            alarm::set(SECONDS_TO_REPORT);
        }
        Err(reporter) if reporter == thread => {}
        Err(_) => loop {
            std::thread::park();
        },
    }
    let report = REPORT.get_or_init(|| Report { cause, registers, file: create_file() });
    while let Some(step) = STEPS.get(NEXT_STEP.fetch_add(1, Ordering::Relaxed)) {
        step(report);
    }
    abort()
}

extern "C" fn on_alarm(_signal: c_int) {
    abort()
}

/// The first process of a container can't be ended by a signal of its own, so it exits as a shell would report one.
fn abort() -> ! {
    if std::process::id() == 1 {
        // SAFETY: this runs no code of the broken process.
        unsafe { libc::_exit(128 + libc::SIGABRT) }
    }
    std::process::abort()
}

fn flag(read: fn(&Flags) -> &OsString) -> Option<&'static OsString> {
    Some(read(&try_vm()?.options.flags)).filter(|value| !value.is_empty())
}

/// The report holds the command line, so it is for its owner alone. An existing file is never overwritten.
fn create_file() -> Option<(PathBuf, File)> {
    let asked = flag(|flags| &flags.error_file).map(OsString::as_os_str);
    let names = asked.into_iter().chain(["hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"].map(AsRef::as_ref));
    names.map(rjvm_logging::expand_file_name).find_map(|path| {
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path).ok()?;
        Some((path, file))
    })
}

impl Report {
    fn print(&self, line: impl Display) {
        Stream::Stderr.print(&line);
        self.save(line);
    }

    fn save(&self, line: impl Display) {
        if let Some((_, file)) = &self.file {
            _ = writeln!(&*file, "{line}");
        }
    }

    fn cause(&self) {
        let name = prctl::get_name().unwrap_or_default();
        self.print(format_args!("#\n# A fatal error has been detected by rjvm {}:\n#", env!("CARGO_PKG_VERSION")));
        self.print(format_args!("# {}\n# in thread {name:?} [{}]\n#", self.cause, gettid()));
    }

    fn registers(&self) {
        let Some(registers) = self.registers else { return };
        let values: Vec<_> = registers.named().map(|(name, value)| format!("{name:>3}={value:016x}")).collect();
        values.chunks(4).for_each(|row| self.print(row.join(" ")));
        // SAFETY: code is readable. If the pc is wild, this step faults and the report goes on with the next.
        let code = unsafe { (registers.pc().wrapping_sub(32) as *const [[u8; 32]; 2]).read_volatile() };
        let [before, after] = code.map(|bytes| bytes.map(|byte| format!("{byte:02x}")).concat());
        self.print(format_args!("Code around pc: {before} | {after}"));
    }

    /// The frame pointer, if the thread was running generated code.
    fn generated_frame(&self) -> Option<usize> {
        let registers = self.registers?;
        // SAFETY: code that a thread is running stays installed.
        unsafe { try_vm()?.execution.code.find(registers.pc()) }.map(|_| registers.frame_pointer())
    }

    fn running_method(&self) {
        if let Some(pointer) = self.generated_frame() {
            // SAFETY: a Java frame holds its method there. In a stub it may not, and this step faults.
            let method = unsafe {
                Method::from_header(*(pointer.wrapping_add_signed(frame::METHOD) as *const *const MethodHeader))
            };
            self.print(format_args!("\nIn generated code, in the frame of {method}"));
        }
    }

    fn java_frames(&self) {
        // SAFETY: the code that was interrupted never runs again.
        let Some(thread) = (unsafe { Thread::current() }) else { return };
        if let Some(pointer) = self.generated_frame() {
            thread.context.anchor.set(pointer);
        }
        self.print("\nJava frames:");
        for frame in thread.java_frames().take(MOST_FRAMES) {
            self.print(format_args!("\tat {} @{}", Location::from(frame), frame.bci));
        }
    }

    fn native_frames(&self) {
        self.print(format_args!("\nNative frames:\n{}", Backtrace::force_capture()));
    }

    fn state_of_vm(&self) {
        let Some(vm) = try_vm() else { return };
        self.print(format_args!("Collector: {}", vm.heap.phases()));
        self.save(format_args!("Uptime: {:.3?}\n\n{}", vm.started.elapsed(), crate::tools::reports::command_line()));
        self.save(format_args!("Mappings:\n{}", crate::tools::reports::mappings()));
    }

    fn conclude(&self) {
        if let Some((path, _)) = &self.file {
            Stream::Stderr.print(format_args!("# This report is saved as {}", path.display()));
        }
        rjvm_logging::flush();
        alarm::cancel();
        flag(|flags| &flags.on_error).inspect(|command| super::run_command(command));
    }
}
