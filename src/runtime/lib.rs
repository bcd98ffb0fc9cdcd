//! Classes, objects, threads, monitors and the execution of Java code.
//!
//! Rust holds a raw reference, an [`Obj`], only under a borrow of its [`Thread`], and a [`Handle`] otherwise. Whatever
//! can reach a safepoint takes `&mut Thread`, so the borrow checker rejects a reference that is held across one.
//! A lock is never held across a safepoint, unless it is taken with [`Thread::lock`].

// These macros panic if their stream is closed or full.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod boot;
mod classes;
mod exceptions;
pub mod execution;
mod heap_binding;
pub mod invoke;
mod java_calls;
mod linking;
mod loading;
mod metaspace;
mod objects;
mod threads;
mod value;
mod vm;
pub mod well_known;

pub use boot::fail_to_start;
pub use classes::{Class, ClassCounts, Classes, ConstantSlot, Field, Method};
pub use exceptions::{Exception, Exhausted, JavaResult, Thrown, format_message};
pub use execution::Arguments;
pub use linking::{RememberedError, check_class_access, resolve_field, resolve_method};
pub use loading::{BootPath, Definition, Hidden, Loader, Module, modules, redefinition, transformation};
pub use metaspace::METASPACE;
pub use objects::{ARRAY_BASE, Characters, Elements, Global, Handle, HandleMark, Obj, Primitive, Weak, class_of};
pub use threads::{
    Blocker, Thread, ThreadCounts, ThreadObject, ThreadStatus, Threads, VirtualThread, WaitCounts, set_native_name,
    spawn_daemon,
};
pub use value::Value;
pub use vm::{Builtin, Natives, Vm, try_vm, vm};
pub use well_known::{KnownClass, KnownField, KnownMethod, Ref};
