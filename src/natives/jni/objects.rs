//! Operations on any object, monitors and direct buffers.

use std::ffi::c_void;
use std::ptr;

use jni_sys::{JNI_ERR, JNI_OK};
use rjvm_runtime::{Class, Handle, JavaResult, KnownClass, Thread};

use super::jni_functions;
use super::references::JniReference;
use crate::direct_buffer;
use crate::export::{Env, FromNative, enter};

static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

/// `object`, if it is an instance of `class`.
fn instance_of(t: &mut Thread, object: Option<Handle>, class: &KnownClass) -> JavaResult<Option<Handle>> {
    let class = class.load(t)?;
    Ok(object.filter(|object| object.get(t).is_instance_of(class)))
}

jni_functions!(
    pub(super) fn allocate(t: &mut Thread, class: &'static Class) -> JavaResult<Handle> {
        t.instantiate(class)
    }

    pub(super) fn get_class(t: &mut Thread, object: Handle) -> JavaResult<&'static Class> {
        Ok(object.class(t))
    }

    pub(super) fn is_instance_of(t: &mut Thread, object: Option<Handle>, class: &'static Class) -> JavaResult<bool> {
        Ok(object.is_none_or(|object| object.get(t).is_instance_of(class)))
    }

    pub(super) fn is_virtual_thread(t: &mut Thread, object: Option<Handle>) -> JavaResult<bool> {
        Ok(instance_of(t, object, &VIRTUAL_THREAD)?.is_some())
    }

    pub(super) fn new_direct_buffer(t: &mut Thread, address: i64, capacity: i64) -> JavaResult<Handle> {
        direct_buffer::wrap(t, address, capacity)
    }

    pub(super) fn get_direct_buffer_address(t: &mut Thread, buffer: Option<Handle>) -> JavaResult<*mut c_void> {
        let buffer = instance_of(t, buffer, &direct_buffer::CLASS)?;
        Ok(buffer.map_or(ptr::null_mut(), |buffer| direct_buffer::address(buffer.get(t)) as *mut c_void))
    }

    pub(super) fn get_direct_buffer_capacity(t: &mut Thread, buffer: Option<Handle>) -> JavaResult<i64> {
        let buffer = instance_of(t, buffer, &direct_buffer::CLASS)?;
        Ok(buffer.map_or(-1, |buffer| direct_buffer::capacity(buffer.get(t)).into()))
    }
);

/// Runs `body` on an object, for a function whose result is a status.
///
/// # Safety
/// `env` is the caller's own, and `object` is null or live.
pub(super) unsafe fn with_status<T: FromNative<Raw = JniReference>>(
    env: Env,
    object: JniReference,
    body: impl FnOnce(&mut Thread, T) -> JavaResult<()>,
) -> i32 {
    // SAFETY: by this function's contract.
    let succeeded =
        unsafe { enter(env, |t| T::from_native(t, object).and_then(|object| body(t, object)).map(|()| true)) };
    if succeeded != 0 { JNI_OK } else { JNI_ERR }
}

pub(super) unsafe extern "C" fn monitor_enter(env: Env, object: JniReference) -> i32 {
    let lock = |t: &mut Thread, object| {
        t.enter_for_native_code(object);
        Ok(())
    };
    // SAFETY: native code passes its own environment and a live reference.
    unsafe { with_status(env, object, lock) }
}

pub(super) unsafe extern "C" fn monitor_exit(env: Env, object: JniReference) -> i32 {
    // SAFETY: native code passes its own environment and a live reference.
    unsafe { with_status(env, object, |t, object| t.exit_for_native_code(object)) }
}
