//! Calls from Java to C. A `NativeEntryPoint` owns a [`Downcall`], and takes its address for that of a stub.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rjvm_classfile::BasicType;
use rjvm_runtime::execution::stubs;
use rjvm_runtime::{Arguments, JavaResult, KnownField, Thread, Value};

use super::{Storage, locations, signature, storages};
use crate::c_calls::{CCall, Plan, Source, forwarding_stub};

static STUB: KnownField<i64> = KnownField::new("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress");

#[repr(C)]
struct Downcall {
    /// Where a `linkToNative` that is hot goes on: at first to the shared native stub, and so to [`call`].
    entry: AtomicUsize,
    call: CCall,
}

/// `makeDowncallStub(type, abi, argument storages, result storages, has buffer, captured state, needs transition)`.
pub(super) fn make(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let (parameters, result_type) = signature(args.handle(0).expect("a downcall has a type").get(t));
    let (mut parameters, mut slot) = (parameters.into_iter(), 0);
    let (mut moves, mut function, mut return_buffer, mut errno) = (Vec::new(), None, None, None);
    for to in storages(t, args.handle(2))? {
        let kind = parameters.next().expect("each storage has a parameter");
        let source = if kind.is_reference() { Source::HeapAddress(slot) } else { Source::Primitive(slot) };
        match to {
            Storage::Machine(location) => moves.push((source, location)),
            Storage::Target => function = Some(source),
            Storage::ReturnBuffer => return_buffer = Some(source),
            Storage::CapturedState => errno = Some(source),
        }
        slot += kind.slots();
        if kind.is_reference() {
            // The offset that follows an object has no storage of its own.
            slot += parameters.next().map_or(0, BasicType::slots);
        }
    }
    let (function, results) = (function.expect("a downcall has a target"), locations(t, args.handle(3))?);
    let plan = Plan { function, moves, results, result_type, return_buffer, errno, is_critical: !args.boolean(6) };
    let downcall = Downcall { entry: stubs().native.into(), call: CCall::new(plan) };
    Ok(Value::Long(Box::into_raw(Box::new(downcall)) as i64))
}

pub(super) fn free(_: &mut Thread, args: Arguments) -> JavaResult<Value> {
    // SAFETY: a cleaner passes what `make` returned, once its entry point is unreachable.
    drop(unsafe { Box::from_raw(args.long(0) as *mut Downcall) });
    Ok(true.into())
}

/// `MethodHandle.linkToNative`, whose last argument is the entry point.
pub(super) fn call(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let method = args.method();
    let entry_point = args.handle(method.argument_slots() - 1).expect("linkToNative has an entry point").get(t);
    // SAFETY: the argument keeps the entry point reachable, and so its plan.
    let downcall = unsafe { &*(entry_point.get(&STUB) as *const Downcall) };
    if let Some(entry) = downcall.call.warm_up(method) {
        downcall.entry.store(entry, Release);
        if method.header.body.load(Relaxed) == stubs().native
            && let Some(forwarding) = forwarding_stub(method, STUB.offset_in(entry_point.class()))
        {
            method.header.set_code(forwarding);
        }
    }
    // SAFETY: whoever linked the function vouches for its signature. The class library has checked both buffers.
    unsafe { downcall.call.run(t, args, ptr::null()) }
}
