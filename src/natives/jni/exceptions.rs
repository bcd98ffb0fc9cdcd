//! Throwing, inspecting and clearing exceptions from native code.

use std::ffi::{CStr, c_char};
use std::io::Write;

use jni_sys::JNI_OK;
use rjvm_options::Stream;
use rjvm_runtime::{Class, Handle, JavaResult, Thread};

use super::jni_functions;
use super::references::JniReference;
use crate::export::{Env, enter_bare};

// The result after an exception is zero, which is the `JNI_OK` that these two return.
const _: () = assert!(JNI_OK == 0);

jni_functions!(
    pub(super) fn throw(t: &mut Thread, exception: Handle) -> JavaResult<i32> {
        Err(t.throw_object(exception))
    }

    pub(super) fn throw_new(t: &mut Thread, class: &'static Class, message: Option<&CStr>) -> JavaResult<i32> {
        let message = message.map(|message| t.new_string_modified_utf8(message.to_bytes())).transpose()?;
        Err(t.throw_new(class, message))
    }
);

pub(super) unsafe extern "C" fn occurred(env: Env) -> JniReference {
    // SAFETY: native code passes its own environment.
    unsafe { enter_bare(env, |t| JniReference::new_local(t.pending())) }
}

/// Libraries ask after nearly every call, so this stays in native state.
pub(super) unsafe extern "C" fn check(env: Env) -> bool {
    // SAFETY: native code passes its own environment. The collector may heal the word meanwhile, but never zeroes it.
    unsafe { Thread::from_jni_env(env).context.pending_exception.as_ptr().read_volatile() != 0 }
}

pub(super) unsafe extern "C" fn clear(env: Env) {
    // SAFETY: native code passes its own environment.
    unsafe { enter_bare(env, |t| t.scoped(|t| t.take_pending())) };
}

pub(super) unsafe extern "C" fn describe(env: Env) {
    // SAFETY: native code passes its own environment.
    unsafe { enter_bare(env, |t| t.scoped(print_and_clear)) }
}

pub(crate) fn print_and_clear(t: &mut Thread) {
    let Some(exception) = t.take_pending() else { return };
    let name = t.name();
    _ = t.blocked(|| write!(std::io::stderr(), "Exception in thread \"{name}\" "));
    if t.print_stack_trace(exception).is_err() {
        t.take_pending();
        Stream::Stderr.print(format_args!(". Uncaught exception of type {}.", exception.class(t)));
    }
}

pub(super) unsafe extern "C" fn fatal_error(env: Env, message: *const c_char) -> ! {
    // SAFETY: native code passes a C string.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    Stream::Stdout.print(format_args!("FATAL ERROR in native method: {}", message.to_string_lossy()));
    // SAFETY: native code passes its own environment.
    unsafe { enter_bare(env, |t| t.locations().for_each(|frame| Stream::Stdout.print(format_args!("\tat {frame}")))) };
    std::process::abort()
}
