//! `java.lang.reflect.Array`.

use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::{Class, Handle, JavaResult, Obj, Thread, Value, throw};

use super::calls::{boxed, type_mismatch, unbox_as, widen};
use crate::export::jvalue;
use crate::exports;

/// A row gives an element type, its Rust type, its field in a `jvalue`, and how a [`Value`] gives it.
macro_rules! element_types {
    ($($kind:ident: $type:ty, $field:ident, $narrow:expr;)*) => {
        fn read(array: Obj, kind: BasicType, index: usize) -> Value {
            match kind {
                $(BasicType::$kind => array.elements::<$type>().get(index).into(),)*
                _ => array.element(index).map(Obj::handle).into(),
            }
        }

        fn write_primitive(array: Obj, kind: BasicType, index: usize, value: Value) {
            match kind {
                $(BasicType::$kind => array.elements::<$type>().set(index, $narrow(value)),)*
                _ => unreachable!("{kind:?} is not primitive"),
            }
        }

        fn to_jvalue(kind: BasicType, value: Value) -> jvalue {
            let mut result = jvalue { j: 0 };
            match kind {
                $(BasicType::$kind => result.$field = $narrow(value),)*
                _ => unreachable!("{kind:?} is not primitive"),
            }
            result
        }

        /// # Safety
        /// `value` holds a `kind`.
        unsafe fn from_jvalue(kind: BasicType, value: jvalue) -> Value {
            match kind {
                // SAFETY: by this function's contract.
                $(BasicType::$kind => unsafe { value.$field }.into(),)*
                _ => unreachable!("{kind:?} is not primitive"),
            }
        }
    };
}

element_types! {
    Boolean: bool, z, Value::boolean;
    Byte: i8, b, |value: Value| value.int() as i8;
    Char: u16, c, |value: Value| value.int() as u16;
    Short: i16, s, |value: Value| value.int() as i16;
    Int: i32, i, Value::int;
    Long: i64, j, Value::long;
    Float: f32, f, Value::float;
    Double: f64, d, Value::double;
}

fn component(t: &mut Thread, array: Handle) -> JavaResult<&'static Class> {
    let Some(component) = array.class(t).component() else {
        throw!(t, IllegalArgumentException, "Argument is not an array")
    };
    Ok(component)
}

fn primitive_component(t: &mut Thread, array: Handle) -> JavaResult<BasicType> {
    let Some(kind) = component(t, array)?.primitive() else {
        throw!(t, IllegalArgumentException, "Argument is not an array of primitive type");
    };
    Ok(kind)
}

fn checked_index(t: &mut Thread, array: Handle, index: i32) -> JavaResult<usize> {
    if !(0..length(t, array)?).contains(&index) {
        throw!(t, ArrayIndexOutOfBoundsException);
    }
    Ok(index as usize)
}

fn primitive_of_code(code: u8) -> BasicType {
    BasicType::from_array_code(code).expect("libjava passes the codes of newarray")
}

pub fn length(t: &mut Thread, array: Handle) -> JavaResult<i32> {
    component(t, array).map(|_| array.get(t).length() as i32)
}

/// An array of `element` with one dimension for each of `lengths`.
pub fn new_array(t: &mut Thread, element: &'static Class, lengths: &[i32]) -> JavaResult<Handle> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        throw!(t, NegativeArraySizeException, "{negative}");
    }
    let dimensions = descriptor::dimensions(element.name()) + lengths.len();
    if lengths.is_empty() || dimensions > descriptor::MAX_DIMENSIONS || element.primitive() == Some(BasicType::Void) {
        throw!(t, IllegalArgumentException);
    }
    let class = lengths.iter().try_fold(element, |class, _| class.array_class(t))?;
    t.new_multi_array(class, lengths)
}

exports!(
    fn JVM_GetArrayLength(t: &mut Thread, array: Handle) -> JavaResult<i32> {
        length(t, array)
    }

    fn JVM_NewArray(t: &mut Thread, element: &'static Class, length: i32) -> JavaResult<Handle> {
        new_array(t, element, &[length])
    }

    fn JVM_NewMultiArray(t: &mut Thread, element: &'static Class, lengths: Handle) -> JavaResult<Handle> {
        let lengths = lengths.get(t).elements::<i32>().to_vec();
        new_array(t, element, &lengths)
    }

    fn JVM_GetArrayElement(t: &mut Thread, array: Handle, index: i32) -> JavaResult<Option<Handle>> {
        let (kind, index) = (component(t, array)?.basic_type(), checked_index(t, array, index)?);
        boxed(t, kind, read(array.get(t), kind, index))
    }

    fn JVM_GetPrimitiveArrayElement(t: &mut Thread, array: Handle, index: i32, code: i32) -> JavaResult<jvalue> {
        let (kind, index) = (primitive_component(t, array)?, checked_index(t, array, index)?);
        let wanted = primitive_of_code(code as u8);
        let value = widen(kind, read(array.get(t), kind, index), wanted).ok_or_else(|| type_mismatch(t))?;
        Ok(to_jvalue(wanted, value))
    }

    fn JVM_SetArrayElement(t: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> JavaResult<()> {
        let (component, index) = (component(t, array)?, checked_index(t, array, index)?);
        if let Some(kind) = component.primitive() {
            let value = unbox_as(t, value, kind)?;
            write_primitive(array.get(t), kind, index, value);
        } else if value.is_none_or(|value| value.get(t).is_instance_of(component)) {
            array.get(t).set_element(index, value.map(|value| value.get(t)));
        } else {
            throw!(t, IllegalArgumentException, "array element type mismatch");
        }
        Ok(())
    }

    fn JVM_SetPrimitiveArrayElement(
        t: &mut Thread,
        array: Handle,
        index: i32,
        value: jvalue,
        code: u8,
    ) -> JavaResult<()> {
        let (kind, index) = (primitive_component(t, array)?, checked_index(t, array, index)?);
        let given = primitive_of_code(code);
        // SAFETY: libjava fills the field that the code names.
        let value = widen(given, unsafe { from_jvalue(given, value) }, kind).ok_or_else(|| type_mismatch(t))?;
        write_primitive(array.get(t), kind, index, value);
        Ok(())
    }
);
