//! Loads, stores and compare-and-swap at a `(base, offset)` pair. References pass the collector's barriers.
//!
//! Ordering: a volatile write ends with a full fence. Generated code counts on that, since its volatile reads begin
//! with none, and a sequentially consistent write in Rust orders only the reads that are so too.

use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use rjvm_classfile::BasicType;
use rjvm_runtime::{Arguments, Handle, JavaResult, Obj, Thread, Value};

use super::faults::guarded;
use crate::builtin::required;
use crate::java_type::JavaType;

/// The first slot after the receiver, the base and the offset.
const OPERAND: usize = 4;

/// Memory named by a `(base, offset)` pair of arguments.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    base: Option<Handle>,
    offset: usize,
}

impl Place {
    pub(crate) fn at(args: Arguments, slot: usize) -> Place {
        Place { base: args.handle(slot), offset: args.long(slot + 1) as usize }
    }

    /// Good until the next safepoint.
    pub(crate) fn address(self, t: &Thread) -> *mut u8 {
        self.base.map_or(std::ptr::null_mut(), |base| base.get(t).address_at(0)).wrapping_add(self.offset)
    }
}

fn widen(bits: impl Into<u64>) -> u64 {
    bits.into()
}

/// Evaluates `$body` with `$bits` and `$atomic` naming the integer types of `$size` bytes.
macro_rules! by_size {
    ($size:expr, |$bits:ident, $atomic:ident| $body:expr) => {
        by_size!($size, $bits, $atomic, $body, 1 u8 AtomicU8, 2 u16 AtomicU16, 4 u32 AtomicU32, _ u64 AtomicU64)
    };
    ($size:expr, $bits:ident, $atomic:ident, $body:expr, $($bytes:tt $plain:ident $shared:ident),*) => {
        match $size {
            $($bytes => {
                type $bits = $plain;
                type $atomic = $shared;
                $body
            })*
        }
    };
}

fn operand(t: &Thread, args: Arguments, slot: usize) -> Option<Obj<'_>> {
    args.handle(slot).map(|operand| operand.get(t))
}

/// A reference is only ever stored inside an object.
fn reference_place(t: &mut Thread, args: Arguments) -> JavaResult<(Handle, usize)> {
    Ok((required(t, args, 1)?, args.long(2) as usize))
}

pub(super) fn get<T: JavaType, const VOLATILE: bool>(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    if T::TYPE == BasicType::Reference {
        let (base, offset) = reference_place(t, args)?;
        // SAFETY: the caller names a reference slot.
        return Ok(unsafe { base.get(t).load_ref(offset) }.map(Obj::handle).into());
    }
    let address = Place::at(args, 1).address(t);
    // SAFETY: the caller names readable memory, aligned if the access is volatile.
    unsafe {
        let bits = guarded(t, || {
            by_size!(T::TYPE.size(), |Bits, Atomic| match VOLATILE {
                true => widen(Atomic::from_ptr(address.cast()).load(SeqCst)),
                false => widen(address.cast::<Bits>().read_unaligned()),
            })
        })?;
        Ok(Value::from_bits(t, T::TYPE, bits))
    }
}

pub(super) fn put<T: JavaType, const VOLATILE: bool>(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    if T::TYPE == BasicType::Reference {
        let (base, offset) = reference_place(t, args)?;
        // SAFETY: the caller names a reference slot.
        unsafe { base.get(t).store_ref(offset, operand(t, args, OPERAND)) };
    } else {
        let (address, bits) = (Place::at(args, 1).address(t), args.raw(OPERAND));
        // SAFETY: the caller names writable memory, aligned if the access is volatile.
        unsafe {
            guarded(t, || {
                by_size!(T::TYPE.size(), |Bits, Atomic| match VOLATILE {
                    true => Atomic::from_ptr(address.cast()).store(bits as Bits, Release),
                    false => address.cast::<Bits>().write_unaligned(bits as Bits),
                })
            })?;
        }
    }
    if VOLATILE {
        fence(SeqCst);
    }
    Ok(Value::Void)
}

/// The value found, and whether it was the expected one and so was replaced.
fn exchange<T: JavaType>(t: &mut Thread, args: Arguments) -> JavaResult<(Value, bool)> {
    let replacement = OPERAND + T::TYPE.slots();
    if T::TYPE == BasicType::Reference {
        let (base, offset) = reference_place(t, args)?;
        let expected = operand(t, args, OPERAND);
        // SAFETY: the caller names a reference slot.
        let found = unsafe { base.get(t).compare_exchange_ref(offset, expected, operand(t, args, replacement)) };
        fence(SeqCst);
        return Ok((found.map(Obj::handle).into(), found == expected));
    }
    let (address, expected, replacement) = (Place::at(args, 1).address(t), args.raw(OPERAND), args.raw(replacement));
    // SAFETY: the caller names writable, aligned memory.
    unsafe {
        let (found, replaced) = guarded(t, || {
            by_size!(T::TYPE.size(), |Bits, Atomic| {
                let cell = Atomic::from_ptr(address.cast());
                let (Ok(found) | Err(found)) =
                    cell.compare_exchange(expected as Bits, replacement as Bits, SeqCst, SeqCst);
                (widen(found), found == expected as Bits)
            })
        })?;
        fence(SeqCst);
        Ok((Value::from_bits(t, T::TYPE, found), replaced))
    }
}

pub(super) fn compare_and_set<T: JavaType>(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    exchange::<T>(t, args).map(|(_, replaced)| replaced.into())
}

pub(super) fn compare_and_exchange<T: JavaType>(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    exchange::<T>(t, args).map(|(found, _)| found)
}
