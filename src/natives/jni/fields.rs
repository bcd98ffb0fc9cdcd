//! Field access from native code.

use std::ffi::CStr;

use rjvm_classfile::mutf8;
use rjvm_runtime::{Class, Field, Handle, JavaResult, Thread, throw};

use super::jni_functions;
use crate::export::Unused;
use crate::java_type::JavaType;

fn find(t: &mut Thread, class: &'static Class, name: &CStr, kind: &CStr, is_static: bool) -> JavaResult<*const Field> {
    class.initialize(t)?;
    // A field of the other kind, with the same name and type, does not hide the one asked for.
    let found = class.ancestry().find_map(|class| {
        class.lookup_field(name.to_bytes(), kind.to_bytes()).filter(|field| field.is_static() == is_static)
    });
    let name = mutf8::to_string(name.to_bytes());
    match found {
        Some(field) => Ok(field),
        None if is_static => throw!(t, NoSuchFieldError, "{name}"),
        None => throw!(t, NoSuchFieldError, "{}.{name} {}", class.external_name(), kind.to_string_lossy()),
    }
}

jni_functions!(
    pub(super) fn get_id(t: &mut Thread, class: &'static Class, name: &CStr, kind: &CStr) -> JavaResult<*const Field> {
        find(t, class, name, kind, false)
    }

    pub(super) fn get_static_id(
        t: &mut Thread,
        class: &'static Class,
        name: &CStr,
        kind: &CStr,
    ) -> JavaResult<*const Field> {
        find(t, class, name, kind, true)
    }

    pub(super) fn get<T: JavaType>(t: &mut Thread, object: Handle, field: &'static Field) -> JavaResult<T> {
        Ok(T::from_value(object.get(t).read(field)))
    }

    pub(super) fn set<T: JavaType>(t: &mut Thread, object: Handle, field: &'static Field, value: T) -> JavaResult<()> {
        object.get(t).write(field, value.into());
        Ok(())
    }

    pub(super) fn get_static<T: JavaType>(t: &mut Thread, _class: Unused, field: &'static Field) -> JavaResult<T> {
        Ok(T::from_value(field.class().mirror(t).read(field)))
    }

    pub(super) fn set_static<T: JavaType>(
        t: &mut Thread,
        _class: Unused,
        field: &'static Field,
        value: T,
    ) -> JavaResult<()> {
        field.class().mirror(t).write(field, value.into());
        Ok(())
    }
);
