//! The one VM of the process.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rjvm_collector::{Cause, Heap};
use rjvm_options::Options;

use crate::boot::Refusal;
use crate::execution::Execution;
use crate::loading::{BootPath, Constraints, Loaders};
use crate::objects::{PendingReferences, StringTable};
use crate::threads::Monitors;
use crate::{Arguments, Class, Classes, Exhausted, Global, JavaResult, Loader, Method, Module, Thread, Threads, Value};

static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    // The collector starts its threads while the VM is being created, and they may ask at once.
    VM.get().unwrap_or_else(|| VM.wait())
}

/// `None` until the VM is created.
pub fn try_vm() -> Option<&'static Vm> {
    VM.get()
}

/// A Rust function that stands in for a Java method. It runs in a handle scope of its own.
pub type Builtin = fn(&mut Thread, Arguments) -> JavaResult<Value>;

/// What the runtime needs from the crates above it.
#[derive(Clone, Copy)]
pub struct Natives {
    /// What every `JNIEnv` points at.
    pub jni_functions: *const c_void,
    /// Runs before any Java code.
    pub start: fn(&mut Thread) -> JavaResult<()>,
    /// Runs once the class library is up, before the main class is loaded.
    pub started: fn(&mut Thread) -> JavaResult<()>,
    /// Asked once, when a method of a boot class is first called.
    pub builtin: fn(&Method) -> Option<Builtin>,
    /// The same work as a method's builtin, if compiled code can have it done without a frame.
    pub leaf: fn(&Method) -> Option<rjvm_compiler::abi::LibraryLeaf>,
    /// Binds and calls any other native method.
    pub jni_caller: Builtin,
    /// Verifies a class that has no stack maps.
    pub verify_old: fn(&mut Thread, &'static Class) -> JavaResult<()>,
    /// Runs before each `OutOfMemoryError` of the VM's is thrown.
    pub out_of_memory: fn(&mut Thread, Exhausted),
    /// Runs on the collector's thread after each collection.
    pub cycle_ended: fn(rjvm_collector::Activity),
}

// SAFETY: the table of JNI functions never changes.
unsafe impl Send for Natives {}
// SAFETY: as above.
unsafe impl Sync for Natives {}

pub(crate) struct Groups {
    pub system: Global,
    pub main: Global,
}

pub struct Vm {
    pub options: Options,
    pub natives: Natives,
    pub started: Instant,
    pub heap: &'static Heap,
    pub execution: Execution,
    pub classes: Classes,
    pub threads: Threads,
    pub boot_loader: &'static Loader,
    pub boot_path: BootPath,
    pub(crate) java_base: Arc<Module>,
    pub(crate) loaders: Loaders,
    pub(crate) constraints: Constraints,
    pub(crate) strings: StringTable,
    pub(crate) references: PendingReferences,
    pub(crate) monitors: Monitors,
    pub(crate) groups: OnceLock<Groups>,
    pub(crate) has_modules: AtomicBool,
    exit_hooks: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Vm {
    pub(crate) fn create(options: Options, natives: Natives) -> Result<&'static Vm, Refusal> {
        let boot_loader = Loader::new_boot();
        let vm = Vm {
            natives,
            started: Instant::now() - rjvm_logging::uptime(),
            classes: Classes::new().map_err(Refusal::to("reserve the class space"))?,
            boot_path: BootPath::open(&options).map_err(Refusal::plain)?,
            heap: crate::heap_binding::new_heap(&options)?,
            execution: Execution::new(&options).map_err(Refusal::to("create the code cache"))?,
            options,
            threads: Threads::default(),
            boot_loader,
            java_base: Module::java_base(boot_loader),
            loaders: Loaders::default(),
            constraints: Constraints::default(),
            strings: StringTable::default(),
            references: PendingReferences::default(),
            monitors: Monitors::default(),
            groups: OnceLock::new(),
            has_modules: AtomicBool::new(false),
            exit_hooks: Mutex::default(),
        };
        Ok(VM.get_or_init(|| vm))
    }

    /// Whether the module graph is complete.
    pub fn has_modules(&self) -> bool {
        self.has_modules.load(Ordering::Acquire)
    }

    pub(crate) fn groups(&self) -> &Groups {
        self.groups.get().expect("the main thread has made the groups")
    }

    /// `System.gc()`.
    pub fn collect(&self, t: &mut Thread) {
        if !self.options.flags.disable_explicit_gc {
            self.collect_fully(t, Cause::SYSTEM_GC);
            t.blocked(rjvm_logging::flush_streams);
        }
    }

    /// Frees all that is dead, the classes that only optimized code has kept included.
    pub fn collect_fully(&self, t: &mut Thread, cause: Cause) {
        self.execution.optimizer.release_strangers(t);
        self.heap.collect(Some(&mut t.mutator), cause);
    }

    /// Has `hook` run as the process ends, however Java ends it.
    pub fn on_exit(&self, hook: impl FnOnce() + Send + 'static) {
        self.exit_hooks.lock().push(Box::new(hook));
    }

    /// Ends the process, while other threads still run. Of several callers, the first decides the status.
    pub fn halt(&self, status: i32) -> ! {
        let mut hooks = self.exit_hooks.lock();
        hooks.drain(..).for_each(|hook| hook());
        rjvm_logging::flush();
        std::process::exit(status)
    }
}
