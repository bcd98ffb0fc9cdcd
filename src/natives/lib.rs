//! What the JDK calls: JVM_*, JNI, Unsafe, method handles and foreign calls.
//!
//! The JDK reaches the VM in two ways. Its C libraries call *exports* (see [`export`]), from native state and with JNI
//! references. Its Java code calls *builtins* (see [`builtin`]), Rust functions that stand in for a method and involve
//! no C and no change of thread state.

// These macros panic if their stream is closed or full.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod builtin;
mod c_calls;
mod c_utilities;
mod direct_buffer;
pub mod export;
mod foreign;
mod intrinsics;
mod java_type;
mod jni;
mod lang;
mod library;
mod machine;
mod old_verifier;
mod reflect;
mod slices;
mod stacks;
pub mod to_java;
mod unsafe_access;
mod vector_support;

pub use builtin::required;
use builtin::{BuiltinTable, MethodBuiltin};
pub use jni::invocation::{java_vm, set_tool_environment};
pub use jni::locals::in_native_frame;
pub use jni::prefixes::set_native_prefixes;
pub use jni::references::JniReference;
pub use lang::perf::TOOLS_DIRECTORY;
pub use lang::signals::set_quit_handler;
pub use library::Library;
use rjvm_runtime::{Method, Natives};
pub use stacks::elements::stack_trace_elements;

/// Everything that the runtime needs from this crate.
pub fn natives() -> Natives {
    Natives {
        jni_functions: jni::functions(),
        start: |t| {
            unsafe_access::faults::catch_bus_errors();
            library::load_libjava(t)
        },
        started: |_| Ok(()),
        out_of_memory: |_, _| (),
        cycle_ended: |_| (),
        builtin: |method| find_builtin(method).map(|row| row.function),
        leaf: |method| find_builtin(method)?.leaf,
        jni_caller: jni::call_native_method,
        verify_old: old_verifier::verify_old,
    }
}

fn find_builtin(method: &Method) -> Option<&'static MethodBuiltin> {
    const TABLES: &[BuiltinTable] = &[
        lang::BUILTINS,
        reflect::BUILTINS,
        stacks::BUILTINS,
        unsafe_access::ACCESSORS,
        unsafe_access::LEAVES,
        unsafe_access::BUILTINS,
        foreign::BUILTINS,
        vector_support::BUILTINS,
        intrinsics::LEAVES,
        intrinsics::BUILTINS,
    ];
    let mut tables = TABLES.iter().copied().chain(machine::has_aes().then_some(intrinsics::AES_BUILTINS));
    tables.find_map(|table| builtin::find(table, method))
}
