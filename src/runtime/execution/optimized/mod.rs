//! The runtime's half of the optimizing compiler.
//!
//! The [`policy`] picks methods, and a thread of the [`queue`] compiles each against a [view](optimizer_view) of the
//! VM. The [`registry`] installs the code, discards it when it has guessed wrong, and frees it. A frame of discarded
//! code is [deoptimized](deoptimize) when it next runs, if the code would otherwise misbehave.
//!
//! Each piece of code has a *keeper*: an immovable array of its constants, and of the mirrors of the classes that it
//! names. The method's class holds the keeper while the code is in use, and so does each frame of it.
//! The keeper of code that names *strangers*, classes that might unload before its method, is held by the registry in
//! place of the class. That is asked last in each old marking, and discards the code if it alone holds one of them.
//! Invariant: the code is installed for as long as its keeper lives.

mod assumptions;
pub(super) mod deoptimize;
mod optimizer_view;
pub(super) mod policy;
mod queue;
mod registry;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rjvm_collector::Immovable;
use rjvm_optimizer::code::{NULL_PAGE, Scope, Site, Tables};

use self::assumptions::Assumption;
pub use self::policy::History;
use self::queue::Queue;
use self::registry::Registry;
use super::code_cache::CodeKind;
use crate::Method;

/// The state of the whole tier.
#[derive(Default)]
pub struct Optimizer {
    queue: OnceLock<Queue>,
    registry: Registry,
    /// A compilation is void if this changes while it runs.
    redefinitions: AtomicU64,
}

/// What the code cache knows of a piece of optimized code.
pub struct Optimized {
    tables: Tables,
    method: &'static Method,
    keeper: Immovable,
    assumptions: Vec<Assumption>,
    /// The addresses of the classes whose bytecode may be in it.
    parsed: Vec<u32>,
    /// If it keeps a class loaded that nothing else ties to its method: the mirrors of all that it keeps.
    strangers: Vec<Immovable>,
    /// Set once an assumption has failed, and the patch points call the runtime.
    is_patched: AtomicBool,
    /// Set once every thread has also passed a safepoint.
    is_flushed: AtomicBool,
}

impl Optimized {
    /// The site of a return address, given as an offset in the code.
    #[inline]
    pub fn site(&self, offset: usize) -> Site<'_> {
        self.tables.site(offset).expect("a frame stops at a call")
    }

    /// The Java frame that `scope` is inlined in.
    #[inline]
    pub fn caller_of(&self, scope: &Scope) -> Option<&Scope> {
        self.tables.caller_of(scope)
    }

    /// The method that was compiled.
    pub fn method(&self) -> &'static Method {
        self.method
    }

    pub fn keeper(&self) -> Immovable {
        self.keeper
    }

    /// The bytes from the frame pointer down to the stack pointer.
    pub fn frame_size(&self) -> usize {
        self.tables.frame_size
    }

    fn is_patched(&self) -> bool {
        self.is_patched.load(Acquire)
    }
}

/// The method of one of the Java frames in an optimized frame.
#[inline]
pub fn method_of(scope: &Scope) -> &'static Method {
    // SAFETY: the view made the reference from a method, whose class the code's keeper holds.
    unsafe { Method::from_header(scope.method.0) }
}

/// Where a thread goes on that has touched `address` at `pc`, if that was optimized code finding a null. A signal
/// handler may call this.
pub fn after_null_fault(pc: usize, address: usize) -> Option<usize> {
    // SAFETY: the thread is running the code at `pc`, if there is any.
    let blob = unsafe { crate::try_vm()?.execution.code.find(pc) }.filter(|_| address < NULL_PAGE)?;
    let CodeKind::Optimized(code) = &blob.kind else { return None };
    code.tables.after_null_fault(pc - blob.addresses.start).map(|offset| blob.addresses.start + offset)
}

fn optimizer() -> &'static Optimizer {
    &crate::vm().execution.optimizer
}
