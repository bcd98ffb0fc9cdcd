//! Finding and defining classes.

use std::borrow::Cow;
use std::ffi::CStr;

use rjvm_classfile::{BasicType, descriptor, mutf8};
use rjvm_runtime::{Arguments, Class, Definition, Handle, Hidden, JavaResult, Loader, Thread, Value, throw, vm};

use crate::builtin::required;
use crate::export::{Unused, Utf8String};
use crate::{direct_buffer, exports};

// The flags of `JVM_LookupDefineClass`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

/// # Safety
/// `start` points to `length` readable bytes.
unsafe fn class_file(start: *const u8, length: i32) -> Cow<'static, [u8]> {
    match usize::try_from(length) {
        // SAFETY: by this function's contract.
        Ok(length @ 1..) => vm().boot_path.retain(unsafe { std::slice::from_raw_parts(start, length) }),
        _ => Cow::default(),
    }
}

/// `NativeImageBuffer.getNativeMap`. The library reads the VM's own mapping, so the classes in it need no copy.
pub fn image_buffer(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let path = required(t, arguments, 0)?.get(t).string_lossy();
    match vm().boot_path.image_at(path.as_ref()) {
        Some(image) => direct_buffer::wrap(t, image.as_ptr() as i64, image.len() as i64).map(Into::into),
        None => Ok(Value::NULL),
    }
}

exports!(
    fn JVM_FindPrimitiveClass(t: &mut Thread, name: &CStr) -> JavaResult<&'static Class> {
        let mut kinds = BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]);
        match kinds.find(|kind| kind.name().as_bytes() == name.to_bytes()) {
            Some(kind) => Ok(Class::of_primitive(kind)),
            None => throw!(t, ClassNotFoundException, "{}", name.to_string_lossy()),
        }
    }

    fn JVM_FindClassFromBootLoader(t: &mut Thread, name: &CStr) -> JavaResult<Option<&'static Class>> {
        vm().boot_loader.try_load(t, name.to_bytes())
    }

    fn JVM_FindLoadedClass(
        t: &mut Thread,
        loader: Option<Handle>,
        name: Option<Utf8String>,
    ) -> JavaResult<Option<&'static Class>> {
        let loader = Loader::of(t, loader);
        Ok(name.and_then(|name| loader.find_loaded(&descriptor::with_slashes(&name))))
    }

    fn JVM_FindClassFromCaller(
        t: &mut Thread,
        name: &CStr,
        initialize: bool,
        loader: Option<Handle>,
        _caller: Unused,
    ) -> JavaResult<&'static Class> {
        let Some(class) = Loader::of(t, loader).try_load(t, name.to_bytes())? else {
            throw!(t, ClassNotFoundException, "{}", mutf8::to_string(name.to_bytes()));
        };
        if initialize {
            class.initialize(t)?;
        }
        Ok(class)
    }

    fn JVM_DefineClassWithSource(
        t: &mut Thread,
        name: Option<&CStr>,
        loader: Option<Handle>,
        start: *const u8,
        length: i32,
        protection_domain: Option<Handle>,
        source: Option<&CStr>,
    ) -> JavaResult<&'static Class> {
        // SAFETY: libjava passes a buffer of that length.
        let bytes = unsafe { class_file(start, length) };
        let (name, source) = (name.map(CStr::to_bytes), source.map(CStr::to_bytes));
        let definition = Definition { name, bytes, protection_domain, source, hidden: None };
        Loader::of(t, loader).define(t, definition)
    }

    fn JVM_LookupDefineClass(
        t: &mut Thread,
        lookup: &'static Class,
        name: Option<&CStr>,
        start: *const u8,
        length: i32,
        protection_domain: Option<Handle>,
        initialize: bool,
        flags: i32,
        class_data: Option<Handle>,
    ) -> JavaResult<&'static Class> {
        let has = |flag| flags & flag != 0;
        let nest_host = has(NESTMATE).then(|| lookup.nest_host(t)).transpose()?;
        let hidden = Hidden {
            nest_host,
            strong: has(STRONG),
            vm_annotations: has(VM_ANNOTATIONS),
            is_generated: false,
            class_data,
        };
        let definition = Definition {
            name: name.map(CStr::to_bytes),
            // SAFETY: libjava passes a buffer of that length.
            bytes: unsafe { class_file(start, length) },
            protection_domain,
            source: Some(&lookup.binary_name()),
            hidden: has(HIDDEN).then_some(hidden),
        };
        let class = lookup.loader().define(t, definition)?;
        if !class.same_package(lookup) && (!has(HIDDEN) || has(NESTMATE)) {
            throw!(t, IllegalArgumentException, "Lookup class and defined class are in different packages");
        }
        if initialize { class.initialize(t) } else { class.link(t) }?;
        Ok(class)
    }
);
