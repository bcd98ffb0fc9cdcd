//! A `jvmtiEnv`: what one agent has asked for. It is never freed, since another thread may be sending it an event.

use std::ffi::c_void;

use parking_lot::Mutex;

use super::events::Callbacks;
use super::table::{TABLE, Table};

/// The part of a version number that names the interface, and its value for JVMTI.
const INTERFACE_MASK: i32 = 0x7000_0000;
const JVMTI: i32 = 0x3000_0000;

/// The bits of `jvmtiCapabilities`.
pub mod capability {
    pub const REDEFINE: u128 = 1 << 9;
    pub const ORIGINAL_METHOD_ORDER: u128 = 1 << 15;
    pub const REDEFINE_ANY: u128 = 1 << 21;
    pub const NATIVE_PREFIX: u128 = 1 << 36;
    pub const RETRANSFORM: u128 = 1 << 37;
    pub const RETRANSFORM_ANY: u128 = 1 << 38;
    pub const ALL: u128 =
        REDEFINE | ORIGINAL_METHOD_ORDER | REDEFINE_ANY | NATIVE_PREFIX | RETRANSFORM | RETRANSFORM_ANY;
}

/// In the order of their creation.
static ENVIRONMENTS: Mutex<Vec<&'static Environment>> = Mutex::new(Vec::new());

#[repr(C)]
pub struct Environment {
    functions: &'static Table,
    /// Never locked across a safepoint, or a call of the agent.
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub capabilities: u128,
    pub callbacks: Callbacks,
    pub wants_vm_init: bool,
    pub wants_class_files: bool,
    pub storage: usize,
    pub native_prefixes: Vec<Vec<u8>>,
}

impl Environment {
    /// Answers `GetEnv`.
    pub fn create(version: i32) -> Option<*mut c_void> {
        (version & INTERFACE_MASK == JVMTI).then(|| {
            let environment = &*Box::leak(Box::new(Environment { functions: &TABLE, state: Mutex::default() }));
            ENVIRONMENTS.lock().push(environment);
            std::ptr::from_ref(environment).cast_mut().cast()
        })
    }

    pub fn all() -> Vec<&'static Environment> {
        ENVIRONMENTS.lock().clone()
    }

    pub fn dispose(&self) {
        ENVIRONMENTS.lock().retain(|&other| !std::ptr::eq(other, self));
    }

    pub fn can(&self, capability: u128) -> bool {
        self.state.lock().capabilities & capability != 0
    }
}
