//! The natives of `jdk.internal.misc.Unsafe`.
//!
//! A `(base, offset)` pair names a field, a static (whose base is its class's mirror) or an element. With a null base,
//! the offset is an address. The Java caller vouches for every pair, and so for the `unsafe` blocks here.

mod accessors;
pub(crate) mod faults;
mod layout;
mod memory;

use std::sync::atomic::{Ordering, fence};

pub(crate) use accessors::Place;
use accessors::{compare_and_exchange, compare_and_set, get, put};
use rjvm_classfile::descriptor;
use rjvm_compiler::abi::{LeafEffect, LibraryLeaf};
use rjvm_runtime::{Arguments, Handle, JavaResult, Thread, Value, throw};

use crate::builtin::{BuiltinTable, ClassBuiltins, MethodBuiltin, class_argument, do_nothing, required};
use crate::{builtins, jni};

const PLAIN: bool = false;
const VOLATILE: bool = true;

/// The plain and volatile `get` and `put` of each type. The plain ones have overloads in Java that take only an
/// address.
macro_rules! accessors {
    ($($name:literal $descriptor:literal $type:ty),*) => {
        &[$(
            accessors!(@row ["get", $name] ["(Ljava/lang/Object;J)", $descriptor] get::<$type, PLAIN>),
            accessors!(@row ["put", $name] ["(Ljava/lang/Object;J", $descriptor, ")V"] put::<$type, PLAIN>),
            accessors!(@row ["get", $name, "Volatile"] [] get::<$type, VOLATILE>),
            accessors!(@row ["put", $name, "Volatile"] [] put::<$type, VOLATILE>),
        )*]
    };
    (@row [$($name:expr),*] [$($descriptor:expr),*] $function:expr) => {
        MethodBuiltin {
            name: concat!($($name),*),
            descriptor: concat!($($descriptor),*),
            function: $function,
            leaf: None,
        }
    };
}

pub(crate) const ACCESSORS: BuiltinTable = &[ClassBuiltins {
    class: "jdk/internal/misc/Unsafe",
    methods: accessors![
        "Boolean" "Z" bool, "Byte" "B" i8, "Char" "C" u16, "Short" "S" i16, "Int" "I" i32, "Long" "J" i64,
        "Float" "F" f32, "Double" "D" f64, "Reference" "Ljava/lang/Object;" Option<Handle>
    ],
}];

pub(crate) const LEAVES: BuiltinTable = &[ClassBuiltins {
    class: "jdk/internal/misc/Unsafe",
    methods: &[
        MethodBuiltin {
            name: "setMemory0",
            descriptor: "",
            function: memory::fill,
            leaf: Some(LibraryLeaf { function: memory::fill_leaf, effect: LeafEffect::WritesArrays }),
        },
        MethodBuiltin {
            name: "copyMemory0",
            descriptor: "",
            function: memory::copy,
            leaf: Some(LibraryLeaf { function: memory::copy_leaf, effect: LeafEffect::WritesArrays }),
        },
    ],
}];

pub(crate) const BUILTINS: BuiltinTable = builtins! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => do_nothing,
        "compareAndSetInt" => compare_and_set::<i32>,
        "compareAndSetLong" => compare_and_set::<i64>,
        "compareAndSetReference" => compare_and_set::<Option<Handle>>,
        "compareAndExchangeInt" => compare_and_exchange::<i32>,
        "compareAndExchangeLong" => compare_and_exchange::<i64>,
        "compareAndExchangeReference" => compare_and_exchange::<Option<Handle>>,
        "fullFence" => full_fence,
        "allocateMemory0" => memory::allocate,
        "reallocateMemory0" => memory::reallocate,
        "freeMemory0" => memory::free,
        "copySwapMemory0" => memory::copy_swapping,
        "objectFieldOffset0" => layout::instance_field_offset,
        "objectFieldOffset1" => layout::named_field_offset,
        "staticFieldOffset0" => layout::static_field_offset,
        "staticFieldBase0" => layout::static_field_base,
        "arrayBaseOffset0" => layout::array_base_offset,
        "arrayIndexScale0" => layout::array_index_scale,
        "shouldBeInitialized0" => |t, args| Ok((!class_argument(t, args, 1)?.is_initialized()).into()),
        "ensureClassInitialized0" => |t, args| Ok(class_argument(t, args, 1)?.initialize(t)?.into()),
        "allocateInstance" => |t, args| Ok(class_argument(t, args, 1).and_then(|class| t.instantiate(class))?.into()),
        "defineClass0" => define_class,
        "throwException" => |t, args| Err(required(t, args, 1).map(|exception| t.throw_object(exception))?),
        "park" => park,
        "unpark" => unpark,
        "getLoadAverage0" => load_average,
    }
};

fn full_fence(_: &mut Thread, _: Arguments) -> JavaResult<Value> {
    fence(Ordering::SeqCst);
    Ok(Value::Void)
}

fn define_class(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let (array, start, length) = (required(t, args, 2)?, args.int(3), args.int(4));
    let Some(range) = jni::region(start, length, array.get(t).length()) else {
        throw!(t, ArrayIndexOutOfBoundsException)
    };
    let mut bytes = vec![0; range.len()];
    array.get(t).elements::<u8>().copy_to(range.start, &mut bytes);
    let name = args.handle(1).map(|name| descriptor::with_slashes(&name.get(t).string_modified_utf8()));
    let class = jni::define_class(t, args.handle(5), name.as_deref(), bytes, args.handle(6))?;
    Ok(class.mirror(t).handle().into())
}

fn park(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    t.park(args.boolean(1), args.long(2));
    Ok(Value::Void)
}

fn unpark(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    if let Some(thread) = args.handle(1) {
        t.unpark(thread.get(t));
    }
    Ok(Value::Void)
}

fn load_average(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let mut samples = [0.0; 3];
    let wanted = args.int(2).clamp(0, 3);
    // SAFETY: there is room for the samples asked for.
    let count = t.blocked(|| unsafe { libc::getloadavg(samples.as_mut_ptr(), wanted) });
    required(t, args, 1)?.get(t).elements::<f64>().copy_from(0, &samples[..count.max(0) as usize]);
    Ok(count.into())
}
