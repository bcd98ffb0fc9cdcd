//! The exceptions that instructions throw by themselves, with HotSpot's messages.

use rjvm_classfile::Opcode;
use rjvm_compiler::abi::Fault;

use crate::{Class, JavaResult, Thread, throw};

/// Throws the exception for `fault`.
///
/// # Safety
/// `first` and `second` are the details that [`Fault`] describes.
pub(super) unsafe fn raise(t: &mut Thread, fault: Fault, first: u64, second: u64) -> JavaResult<()> {
    // SAFETY: only details that are classes get here, and the frame or its operands keep them loaded.
    let class = |detail: u64| unsafe { Class::at(detail as u32) };
    match fault {
        Fault::NullPointer => throw!(t, NullPointerException),
        Fault::DivisionByZero => throw!(t, ArithmeticException, "/ by zero"),
        Fault::IndexOutOfBounds => {
            let (index, length) = (first as i32, second as i32);
            throw!(t, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}")
        }
        Fault::ClassCast => {
            let (from, to) = (class(first), class(second));
            let origins = from.describe_places(to);
            throw!(t, ClassCastException, "class {from} cannot be cast to class {to} ({origins})")
        }
        Fault::ArrayStore => throw!(t, ArrayStoreException, "{}", class(first)),
        Fault::NotImplemented if is_at_special_call(t) => {
            let (class, interface) = (class(first), class(second));
            throw!(
                t,
                IllegalAccessError,
                "Receiver class {class} must be the current class or a subtype of interface {interface}"
            )
        }
        Fault::NotImplemented => {
            let (class, interface) = (class(first), class(second));
            throw!(
                t,
                IncompatibleClassChangeError,
                "Class {class} does not implement the requested interface {interface}"
            )
        }
    }
}

fn is_at_special_call(t: &Thread) -> bool {
    let caller = t.locations().next().expect("an instruction raises the fault");
    let data = caller.method.header.data().expect("the caller is running");
    data.site(caller.bci.into()).opcode == Opcode::Invokespecial as u8
}
