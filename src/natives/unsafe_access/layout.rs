//! Where fields and array elements lie.

use rjvm_runtime::{ARRAY_BASE, Arguments, Class, Field, JavaResult, Thread, Value, throw};

use crate::builtin::{class_argument, required};
use crate::reflect::members;

fn field_argument(t: &mut Thread, args: Arguments, is_static: bool) -> JavaResult<&'static Field> {
    let field = members::field_of(required(t, args, 1)?.get(t));
    if field.is_static() != is_static {
        throw!(t, IllegalArgumentException);
    }
    Ok(field)
}

fn offset_of(field: &Field) -> Value {
    Value::Long(field.offset() as i64)
}

pub(super) fn instance_field_offset(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    field_argument(t, args, false).map(offset_of)
}

pub(super) fn static_field_offset(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    field_argument(t, args, true).map(offset_of)
}

pub(super) fn static_field_base(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    Ok(field_argument(t, args, true)?.class().mirror(t).handle().into())
}

pub(super) fn named_field_offset(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let name = required(t, args, 2)?.get(t).string_modified_utf8();
    match class_argument(t, args, 1)?.field_named(&name) {
        Some(field) => Ok(offset_of(field)),
        None => throw!(t, InternalError),
    }
}

fn component_argument(t: &mut Thread, args: Arguments) -> JavaResult<&'static Class> {
    match class_argument(t, args, 1)?.component() {
        Some(component) => Ok(component),
        None => throw!(t, IllegalArgumentException, "not an array class"),
    }
}

pub(super) fn array_base_offset(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    component_argument(t, args).map(|_| Value::Int(ARRAY_BASE as i32))
}

pub(super) fn array_index_scale(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    component_argument(t, args).map(|component| Value::Int(component.basic_type().size() as i32))
}
