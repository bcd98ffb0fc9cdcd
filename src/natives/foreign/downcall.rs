//! Calls from Java to C. A `NativeEntryPoint` owns a [`Downcall`], and takes its address for that of a stub.

use std::ffi::c_void;

use nix::errno::Errno;
use rjvm_classfile::BasicType;
use rjvm_runtime::{Arguments, JavaResult, KnownField, Thread, Value};

use super::{Storage, buffer_layout, locations, signature, storages};
use crate::jni::locals;
use crate::machine::{CallWords, Location};
use crate::unsafe_access::Place;

static STUB: KnownField<i64> = KnownField::new("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress");

struct Move {
    slot: usize,
    /// The slot starts an object and an offset, which a critical call passes as one address.
    is_heap_address: bool,
    to: Storage,
}

struct Downcall {
    moves: Vec<Move>,
    stack_words: usize,
    results: Vec<Location>,
    result_type: BasicType,
    /// The function is short and never calls back, so the thread need not block.
    is_critical: bool,
}

pub(super) fn make(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let (parameters, result_type) = signature(args.handle(0).expect("a downcall has a type").get(t));
    let (mut parameters, mut slot) = (parameters.into_iter(), 0);
    let mut moves = Vec::new();
    for to in storages(t, args.handle(2))? {
        let kind = parameters.next().expect("each storage has a parameter");
        moves.push(Move { slot, is_heap_address: kind.is_reference(), to });
        // The offset that follows an object has no storage of its own.
        slot +=
            kind.slots() + parameters.by_ref().take(kind.is_reference().into()).map(BasicType::slots).sum::<usize>();
    }
    let stack_words = locations(t, args.handle(2))?.into_iter().map(Location::stack_words).max().unwrap_or(0);
    let results = locations(t, args.handle(3))?;
    let downcall = Downcall { moves, stack_words, results, result_type, is_critical: !args.boolean(6) };
    Ok(Value::Long(Box::into_raw(Box::new(downcall)) as i64))
}

pub(super) fn free(_: &mut Thread, args: Arguments) -> JavaResult<Value> {
    // SAFETY: a cleaner passes what `make` returned, once its entry point is unreachable.
    drop(unsafe { Box::from_raw(args.long(0) as *mut Downcall) });
    Ok(true.into())
}

/// `MethodHandle.linkToNative`, whose last argument is the entry point.
pub(super) fn call(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let entry_point = args.handle(args.method().argument_slots() - 1).expect("linkToNative has an entry point");
    // SAFETY: the argument keeps the entry point reachable, and so its table.
    let downcall = unsafe { &*(entry_point.get(t).get(&STUB) as *const Downcall) };
    let mut words = CallWords::new(downcall.stack_words);
    let (mut target, mut return_buffer, mut captured_state) = (0, 0, 0);
    for step in &downcall.moves {
        let bits =
            if step.is_heap_address { Place::at(args, step.slot).address(t) as u64 } else { args.raw(step.slot) };
        match step.to {
            Storage::Machine(location) => words[location] = bits,
            Storage::Target => target = bits,
            Storage::ReturnBuffer => return_buffer = bits,
            Storage::CapturedState => captured_state = bits,
        }
    }
    // SAFETY: whoever linked the function vouches for its signature. The class library has checked both buffers.
    let mut run = || unsafe {
        words.call(target as *const c_void);
        if captured_state != 0 {
            (captured_state as *mut i32).write_unaligned(Errno::last_raw());
        }
        if return_buffer != 0 {
            for (location, index) in buffer_layout(&downcall.results) {
                (return_buffer as *mut u64).add(index).write_unaligned(words[location]);
            }
        }
    };
    if downcall.is_critical {
        run();
    } else {
        locals::in_native_frame(None, || t.blocked(run));
    }
    let bits = downcall.results.first().map_or(0, |&location| words[location]);
    // SAFETY: the result is a primitive.
    Ok(unsafe { Value::from_bits(t, downcall.result_type, bits) })
}
