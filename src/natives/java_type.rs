//! The Rust type that stands for each Java type, for functions that exist once per type.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Handle, Value};

use crate::export::{FromNative, ToNative};

pub(crate) trait JavaType: FromNative + ToNative + Into<Value> {
    const TYPE: BasicType;

    /// Panics if `value` is of another kind, which takes native code that calls the wrong function of a family.
    fn from_value(value: Value) -> Self;
}

macro_rules! java_types {
    ($($type:ty: $basic_type:ident = $from_value:expr;)*) => {$(
        impl JavaType for $type {
            const TYPE: BasicType = BasicType::$basic_type;

            #[inline]
            fn from_value(value: Value) -> Self {
                $from_value(value)
            }
        }
    )*};
}

java_types! {
    Option<Handle>: Reference = Value::object;
    bool: Boolean = Value::boolean;
    i8: Byte = |value: Value| value.int() as i8;
    u16: Char = |value: Value| value.int() as u16;
    i16: Short = |value: Value| value.int() as i16;
    i32: Int = Value::int;
    i64: Long = Value::long;
    f32: Float = Value::float;
    f64: Double = Value::double;
    (): Void = |_| ();
}
