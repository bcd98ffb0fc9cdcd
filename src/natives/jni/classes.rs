//! Finding, defining and asking about classes, and crossing between member IDs and reflection.

use std::borrow::Cow;
use std::ffi::CStr;

use rjvm_runtime::{
    Class, Definition, Field, Handle, JavaResult, KnownMethod, Loader, Method, Thread, throw, well_known,
};

use super::{jni_functions, locals};
use crate::export::Unused;
use crate::reflect::members;

const NATIVE_LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";

static LIBRARY_OWNER: KnownMethod = KnownMethod::new(NATIVE_LIBRARIES, "getFromClass", "()Ljava/lang/Class;");

/// The loader through which the running native code sees classes.
fn context_loader(t: &mut Thread) -> JavaResult<&'static Loader> {
    match locals::running_method(t).map(Method::class) {
        // This is `JNI_OnLoad` or `JNI_OnUnload`, which act for the class that loaded their library.
        Some(class) if class.is_boot(NATIVE_LIBRARIES) => {
            let owner = LIBRARY_OWNER.call(t, &[])?.object();
            Ok(owner.map_or(class, |owner| owner.get(t).as_class()).loader())
        }
        Some(class) => Ok(class.loader()),
        None => Loader::system_object(t).map(|loader| Loader::of(t, loader)),
    }
}

/// Defines an ordinary class from bytes that native code or `Unsafe` supplies.
pub(crate) fn define_class(
    t: &mut Thread,
    loader: Option<Handle>,
    name: Option<&[u8]>,
    bytes: Vec<u8>,
    protection_domain: Option<Handle>,
) -> JavaResult<&'static Class> {
    let definition = Definition { name, bytes: Cow::Owned(bytes), protection_domain, source: None, hidden: None };
    Loader::of(t, loader).define(t, definition)
}

jni_functions!(
    pub(super) fn find(t: &mut Thread, name: Option<&CStr>) -> JavaResult<&'static Class> {
        let Some(name) = name.map(CStr::to_bytes) else { throw!(t, NoClassDefFoundError, "No class name given") };
        // Libraries written for HotSpot get away with a descriptor here.
        let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
        let class = context_loader(t)?.load(t, name)?;
        class.initialize(t)?;
        Ok(class)
    }

    pub(super) fn define(
        t: &mut Thread,
        name: Option<&CStr>,
        loader: Option<Handle>,
        bytes: *const u8,
        length: i32,
    ) -> JavaResult<&'static Class> {
        let bytes = match usize::try_from(length) {
            // SAFETY: native code passes that many readable bytes.
            Ok(length) if !bytes.is_null() => unsafe { std::slice::from_raw_parts(bytes, length) },
            _ => &[],
        };
        define_class(t, loader, name.map(CStr::to_bytes), bytes.to_vec(), None)
    }

    pub(super) fn get_superclass(_: &mut Thread, class: &'static Class) -> JavaResult<Option<&'static Class>> {
        Ok(class.reflected_super_class())
    }

    pub(super) fn is_assignable_from(_: &mut Thread, from: &'static Class, to: &'static Class) -> JavaResult<bool> {
        Ok(from.is_subtype_of(to))
    }

    pub(super) fn get_module(t: &mut Thread, class: Handle) -> JavaResult<Option<Handle>> {
        if !well_known::CLASS.is(class.class(t)) {
            throw!(t, IllegalArgumentException, "Invalid class");
        }
        Ok(class.get(t).as_class().module().object(t))
    }

    pub(super) fn from_reflected_method(t: &mut Thread, reflected: Handle) -> JavaResult<*const Method> {
        let method = members::method_of(reflected.get(t));
        method.class().initialize(t)?;
        Ok(method)
    }

    pub(super) fn from_reflected_field(t: &mut Thread, reflected: Handle) -> JavaResult<*const Field> {
        let field = members::field_of(reflected.get(t));
        field.class().initialize(t)?;
        Ok(field)
    }

    pub(super) fn to_reflected_method(t: &mut Thread, _class: Unused, method: &'static Method) -> JavaResult<Handle> {
        members::method_object(t, method)
    }

    pub(super) fn to_reflected_field(t: &mut Thread, _class: Unused, field: &'static Field) -> JavaResult<Handle> {
        members::field_object(t, field)
    }
);
