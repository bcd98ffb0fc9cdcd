//! The way from Rust into generated code. [`Thread::call`] is its typed form.

use std::ptr;

use rjvm_compiler::abi::Upcall;

use super::stubs;
use crate::{JavaResult, Method, Thread, Thrown};

/// Calls `method` with raw argument slots, and returns its raw result. No safepoint passes before the callee has the
/// slots, or after it has returned.
///
/// # Safety
/// Where the method takes a reference, the slot is null or a good reference to an object of that type.
#[inline]
pub unsafe fn upcall(t: &mut Thread, method: &'static Method, slots: &[u64]) -> JavaResult<u64> {
    assert_eq!(slots.len(), method.argument_slots(), "the arguments don't fit {method}");
    debug_assert!(t.pending().is_none(), "{method} is called with an exception pending");
    t.check_stack()?;
    // SAFETY: the stub has this signature, and reads as many slots as the method takes.
    let result = unsafe {
        let stub = std::mem::transmute::<usize, Upcall>(stubs().upcall);
        stub(ptr::from_mut(t).cast(), &method.header, slots.as_ptr())
    };
    if t.context.pending_exception.get() == 0 { Ok(result) } else { Err(Thrown) }
}
