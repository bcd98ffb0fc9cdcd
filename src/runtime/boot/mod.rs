//! From the first class to `main`, and from its end to the exit.

mod refusal;

use std::fmt::Display;
use std::sync::atomic::Ordering;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{SysconfVar, sysconf};
use rjvm_classfile::BasicType;
use rjvm_options::{Options, Stream};

pub(crate) use self::refusal::Refusal;
use crate::metaspace::Metaspace;
use crate::threads::spawn_native;
use crate::vm::Groups;
use crate::{
    Class, Exhausted, Global, JavaResult, KnownClass, KnownMethod, METASPACE, Natives, Thread, Value, Vm, try_vm, vm,
    well_known,
};

const FAILED_TO_START: &str = "Error occurred during initialization of VM";

static UNSAFE_CONSTANTS: KnownClass = KnownClass::new("jdk/internal/misc/UnsafeConstants");
static INIT_PHASE_1: KnownMethod = KnownMethod::new("java/lang/System", "initPhase1", "()V");
static INIT_PHASE_2: KnownMethod = KnownMethod::new("java/lang/System", "initPhase2", "(ZZ)I");
static INIT_PHASE_3: KnownMethod = KnownMethod::new("java/lang/System", "initPhase3", "()V");
static SHUTDOWN: KnownMethod = KnownMethod::new("java/lang/Shutdown", "shutdown", "()V");

impl Vm {
    /// Boots the VM on a new thread, so that `-Xss` applies, and runs `main` there. Once the other threads that are no
    /// daemons have ended, exits with its status.
    pub fn boot(options: Options, natives: Natives, main: impl FnOnce(&mut Thread) -> i32 + Send + 'static) -> ! {
        // Servers count on being able to open as many files as the hard limit allows.
        let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
        let vm = Vm::create(options, natives).unwrap_or_else(|error| fail_to_start(error));
        let own_metaspace = Metaspace::hand_over();
        let run = move || {
            own_metaspace();
            let t = Thread::enter_without_object();
            if t.scoped(start_class_library).is_err() {
                fail_with_pending(t);
            }
            let status = t.scoped(main);
            // SAFETY: the thread is not used again.
            unsafe { t.end() };
            shut_down(status)
        };
        let spawned = spawn_native("main", vm.options.flags.thread_stack_size, run);
        spawned.map_err(Refusal::to("start the main thread")).unwrap_or_else(|error| fail_to_start(error));
        METASPACE.commit_ahead()
    }
}

/// Says why the program will not run, and ends the process.
pub fn fail_to_start(reason: impl Display) -> ! {
    Stream::Stdout.print(format_args!("{FAILED_TO_START}\n{reason}"));
    if let Some(vm) = try_vm() {
        vm.halt(1);
    }
    rjvm_logging::flush();
    std::process::exit(1)
}

fn fail_with_pending(t: &mut Thread) -> ! {
    let error = t.take_pending().expect("an exception is pending");
    if vm().has_modules() {
        Stream::Stdout.print(FAILED_TO_START);
        _ = t.print_stack_trace(error);
        vm().halt(1);
    }
    let causes = std::iter::successors(Some(error), |&error| t.cause_of(error));
    fail_to_start(causes.map(|error| t.describe_throwable(error)).collect::<Vec<_>>().join("\nCaused by: "))
}

fn initialize(t: &mut Thread, names: &[&str]) -> JavaResult<()> {
    names.iter().try_for_each(|name| vm().boot_loader.load(t, name.as_bytes())?.initialize(t))
}

/// The order is the class library's: each step uses only what the ones before it have set up.
fn start_class_library(t: &mut Thread) -> JavaResult<()> {
    well_known::OBJECT.load(t)?;
    well_known::CLASS.load(t)?;
    BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]).try_for_each(|kind| Class::define_primitive(t, kind))?;
    (vm().natives.start)(t)?;
    initialize(t, &["java/lang/String", "java/lang/System", "java/lang/Class", "java/lang/ThreadGroup"])?;
    let [system, main] = t.become_main()?.map(|group| Global::new(group.get(t)));
    vm().groups.get_or_init(|| Groups { system, main });

    well_known::MODULE.initialized(t)?;
    describe_machine(t)?;
    initialize(t, &["java/lang/reflect/Method", "java/lang/ref/Finalizer", "java/lang/StackOverflowError"])?;
    Exhausted::make_spare_errors(t)?;
    INIT_PHASE_1.call(t, &[])?;

    // These may first be needed with the stack or the heap nearly full, where an initializer would fail for good.
    initialize(
        t,
        &["java/lang/NullPointerException", "java/lang/ClassCastException", "java/lang/ArithmeticException"],
    )?;
    initialize(t, &["java/lang/ArrayIndexOutOfBoundsException", "java/lang/IllegalMonitorStateException"])?;
    initialize(t, &["java/lang/invoke/MethodHandle", "java/lang/invoke/MemberName"])?;
    initialize(t, &["java/lang/invoke/ResolvedMethodName", "java/lang/invoke/MethodHandleNatives"])?;
    if INIT_PHASE_2.call(t, &[false.into(), false.into()])?.int() != 0 {
        vm().halt(1);
    }
    vm().has_modules.store(true, Ordering::Release);
    INIT_PHASE_3.call(t, &[])?;
    (vm().natives.started)(t)
}

/// Overwrites the placeholders that `UnsafeConstants` starts with.
fn describe_machine(t: &mut Thread) -> JavaResult<()> {
    let class = UNSAFE_CONSTANTS.initialized(t)?;
    let page_size = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().expect("Linux has a page size");
    let values: [(&[u8], Value); 4] = [
        (b"ADDRESS_SIZE0", (size_of::<usize>() as i32).into()),
        (b"PAGE_SIZE", (page_size as i32).into()),
        (b"BIG_ENDIAN", cfg!(target_endian = "big").into()),
        (b"UNALIGNED_ACCESS", true.into()),
    ];
    for (name, value) in values {
        class.mirror(t).write(class.field_named(name).expect("the class library is that of JDK 25"), value);
    }
    Ok(())
}

fn shut_down(status: i32) -> ! {
    let thread = Thread::attach(Some("DestroyJavaVM"), None, false);
    vm().threads.wait_until_left(usize::from(thread.is_some()));
    if let Some(t) = thread {
        let _ = t.from_native(|t| SHUTDOWN.call(t, &[]));
    }
    vm().halt(status)
}
