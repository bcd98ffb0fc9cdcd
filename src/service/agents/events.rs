//! The events that agents get: `VMInit` and `ClassFileLoadHook`.

use std::ffi::{CString, c_char};
use std::{ptr, slice};

use rjvm_natives::JniReference;
use rjvm_natives::export::Env;
use rjvm_runtime::Thread;
use rjvm_runtime::transformation::Subject;

use super::call_agent;
use super::environment::{Environment, capability};

pub const VM_INIT: i32 = 50;
pub const CLASS_FILE_LOAD_HOOK: i32 = 54;

type ClassFileLoadHook = unsafe extern "C" fn(
    &Environment,
    Env,
    redefined: JniReference,
    loader: JniReference,
    name: *const c_char,
    protection_domain: JniReference,
    length: i32,
    bytes: *const u8,
    new_length: &mut i32,
    new_bytes: &mut *mut u8,
);

/// The start of `jvmtiEventCallbacks`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Callbacks {
    vm_init: Option<unsafe extern "C" fn(&Environment, Env, thread: JniReference)>,
    unsupported: [usize; 3],
    class_file_load_hook: Option<ClassFileLoadHook>,
}

pub fn vm_started(t: &mut Thread) {
    let (env, thread) = (t.jni_env(), JniReference::local(Some(t.java_thread().handle())));
    for environment in Environment::all() {
        let state = environment.state.lock();
        if let Some(callback) = state.callbacks.vm_init.filter(|_| state.wants_vm_init) {
            drop(state);
            // SAFETY: these are the event's arguments.
            call_agent(t, || unsafe { callback(environment, env, thread) });
        }
    }
}

/// The runtime's [`Transformer`](rjvm_runtime::transformation::Transformer). Each agent sees what the last one left.
pub fn offer_class_file(t: &mut Thread, subject: &Subject<'_>, bytes: &[u8], retransformers: bool) -> Option<Vec<u8>> {
    // A thread that is still attaching can't run an agent's Java code.
    t.try_java_thread()?;
    let mut changed: Option<Vec<u8>> = None;
    for environment in Environment::all().into_iter().filter(|it| it.can(capability::RETRANSFORM) == retransformers) {
        let state = environment.state.lock();
        if let Some(hook) = state.callbacks.class_file_load_hook.filter(|_| state.wants_class_files) {
            drop(state);
            let current = changed.as_deref().unwrap_or(bytes);
            changed = t.scoped(|t| call_hook(t, environment, hook, subject, current)).or(changed);
        }
    }
    changed
}

fn call_hook(
    t: &mut Thread,
    environment: &Environment,
    hook: ClassFileLoadHook,
    subject: &Subject<'_>,
    bytes: &[u8],
) -> Option<Vec<u8>> {
    let name = subject.name.and_then(|name| CString::new(name).ok());
    let name = name.as_ref().map_or(ptr::null(), |name| name.as_ptr());
    // The agent gets references of its own, which it may delete.
    let domain = subject.protection_domain.map(|domain| domain.get(t).handle());
    let redefined = subject.redefined.map(|class| class.mirror(t).handle());
    let [redefined, loader, domain] = [redefined, subject.loader.object(t), domain].map(JniReference::local);
    let (env, size, mut length, mut start) = (t.jni_env(), bytes.len() as i32, 0, ptr::null_mut());
    // SAFETY: these are the event's arguments. The agent leaves null in `start`, or that much from `Allocate`.
    call_agent(t, || unsafe {
        hook(environment, env, redefined, loader, name, domain, size, bytes.as_ptr(), &mut length, &mut start);
        let changed = (!start.is_null()).then(|| slice::from_raw_parts(start, length.max(0) as usize).to_vec());
        libc::free(start.cast());
        changed
    })
}
