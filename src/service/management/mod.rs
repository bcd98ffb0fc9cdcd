//! The VM's side of `java.lang.management` and `com.sun.management`.
//!
//! The beans' native methods are builtins, so they never reach the C libraries that would pass them on through a table
//! of functions. Only the operating system's bean runs its C code, which does not call the VM.

mod commands;
mod counters;
mod flags;
mod managers;
mod memory;
mod notifications;
mod threads;

use std::ffi::c_void;

pub use notifications::notify;
use rjvm_runtime::{Builtin, Method};

// The version of `jmm.h`, the length of its table, and a place in that.
const VERSION: i32 = 0x2004_0000;
const SLOTS: usize = 41;
const GET_VERSION: usize = 2;

pub fn builtin(method: &Method) -> Option<Builtin> {
    let tables = [counters::BUILTINS, memory::BUILTINS, threads::BUILTINS, flags::BUILTINS, commands::BUILTINS];
    method
        .is_native()
        .then(|| tables.into_iter().find_map(|table| rjvm_natives::builtin::find(table, method)))?
        .map(|row| row.function)
}

/// The table that the libraries fetch as they load. They call nothing in it but `GetVersion`.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: i32) -> *const c_void {
    extern "C" fn get_version() -> i32 {
        VERSION
    }
    extern "C" fn refuse() -> i32 {
        panic!("native code called the management interface, which rjvm offers to Java code only")
    }
    static FUNCTIONS: [extern "C" fn() -> i32; SLOTS] = {
        let mut functions = [refuse as extern "C" fn() -> i32; SLOTS];
        functions[GET_VERSION] = get_version;
        functions
    };
    if version == VERSION { FUNCTIONS.as_ptr().cast() } else { std::ptr::null() }
}
