//! The natives of `Continuation` and `VirtualThread` that tell of pins and wake threads.

use rjvm_runtime::{Arguments, Handle, JavaResult, Thread, Value};

use crate::export::Unused;
use crate::exports;

pub fn pin_reason(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let pin = arguments.handle(0).and_then(|scope| t.pin_within(scope.get(t)));
    Ok(pin.map_or(0, |pin| pin as i32).into())
}

exports!(
    fn JVM_TakeVirtualThreadListToUnblock(t: &mut Thread, _class: Unused) -> JavaResult<Handle> {
        Ok(t.take_threads_to_unblock())
    }
);

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContinuationsSupported() -> bool {
    true
}

/// The natives of `Continuation` are builtins or stubs, and need no registering.
#[unsafe(no_mangle)]
extern "C" fn JVM_RegisterContinuationMethods() {}
