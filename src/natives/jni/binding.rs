//! Binding a native method to its C function: by `RegisterNatives`, or at the first call by its mangled name.

use std::ffi::{CStr, CString, c_void};
use std::fmt::Write;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering;

use jni_sys::{JNI_OK, JNINativeMethod};
use rjvm_classfile::{descriptor, mutf8};
use rjvm_runtime::{Class, JavaResult, KnownMethod, Method, Thread, throw};

use super::objects::with_status;
use super::references::JniReference;
use super::{jni_functions, prefixes};
use crate::export::Env;
use crate::library;

static FIND_NATIVE: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "findNative",
    "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
);

/// The C function of a native method.
#[inline]
pub(super) fn function_of(t: &mut Thread, method: &'static Method) -> JavaResult<*const c_void> {
    match method.native_code.load(Ordering::Acquire) {
        function if function.is_null() => bind(t, method),
        function => Ok(function),
    }
}

#[cold]
fn bind(t: &mut Thread, method: &'static Method) -> JavaResult<*const c_void> {
    let names = std::iter::once(method).chain(prefixes::wrapper_of(method)).map(Method::name);
    for symbol in names.flat_map(|name| symbols(method.class().name(), name, method.descriptor())) {
        if let Some(function) = look_up(t, method, &symbol)? {
            method.native_code.store(function.as_ptr(), Ordering::Release);
            return Ok(function.as_ptr());
        }
    }
    throw!(t, UnsatisfiedLinkError, "'{method}'")
}

fn look_up(t: &mut Thread, method: &'static Method, symbol: &str) -> JavaResult<Option<NonNull<c_void>>> {
    let class = method.class();
    if class.loader().is_boot() {
        let symbol = CString::new(symbol).expect("a mangled name holds no NUL");
        // Another thread may hold the dynamic linker's lock for as long as a library takes to initialize.
        if let Some(function) = t.blocked(|| library::libjava().symbol(&symbol)) {
            return Ok(Some(function));
        }
    }
    let arguments = [
        class.loader().object(t).into(),
        class.mirror(t).handle().into(),
        t.new_string(symbol)?.into(),
        t.new_string_modified_utf8(method.name())?.into(),
    ];
    Ok(NonNull::new(FIND_NATIVE.call(t, &arguments)?.long() as *mut c_void))
}

/// The short and the long C name of a method.
fn symbols(class: &[u8], name: &[u8], descriptor: &[u8]) -> impl Iterator<Item = String> {
    let short = mangle(class).zip(mangle(name)).map(|(class, name)| format!("Java_{class}_{name}"));
    let parameters = mangle(&descriptor::parameters(descriptor).collect::<Vec<_>>().concat());
    let long = short.as_ref().zip(parameters).map(|(short, parameters)| format!("{short}__{parameters}"));
    short.into_iter().chain(long)
}

/// None if a part of the name starts with 0 to 3, which would read as an escape after the underscore before it.
fn mangle(name: &[u8]) -> Option<String> {
    let mut mangled = String::new();
    let mut starts_part = true;
    for unit in mutf8::units(name) {
        match u8::try_from(unit) {
            Ok(b'0'..=b'3') if starts_part => return None,
            Ok(plain) if plain.is_ascii_alphanumeric() => mangled.push(plain.into()),
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(mangled)
}

fn register(t: &mut Thread, class: &'static Class, name: &[u8], kind: &[u8], function: *mut c_void) -> JavaResult<()> {
    let problem = match class.lookup_method(name, kind).map(|named| prefixes::wrapped_by(named).unwrap_or(named)) {
        Some(method) if method.is_native() => {
            method.native_code.store(function, Ordering::Release);
            return Ok(());
        }
        Some(_) => "is not declared as native",
        None => "name or signature does not match",
    };
    let method = descriptor::external_method(class.name(), name, kind);
    throw!(t, NoSuchMethodError, "Method '{method}' {problem}")
}

pub(super) unsafe extern "C" fn register_natives(
    env: Env,
    class: JniReference,
    rows: *const JNINativeMethod,
    count: i32,
) -> i32 {
    // SAFETY: native code passes its own environment, a class, and that many rows of C strings.
    unsafe {
        with_status(env, class, |t, class| {
            (0..count as isize).map(|index| *rows.offset(index)).try_for_each(|row| {
                register(
                    t,
                    class,
                    CStr::from_ptr(row.name).to_bytes(),
                    CStr::from_ptr(row.signature).to_bytes(),
                    row.fnPtr,
                )
            })
        })
    }
}

jni_functions!(
    pub(super) fn unregister_natives(_: &mut Thread, class: &'static Class) -> JavaResult<i32> {
        for method in class.methods().iter().filter(|method| method.is_native()) {
            method.native_code.store(ptr::null_mut(), Ordering::Release);
        }
        Ok(JNI_OK)
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    fn names(class: &str, name: &str, descriptor: &str) -> Vec<String> {
        symbols(class.as_bytes(), name.as_bytes(), descriptor.as_bytes()).collect()
    }

    #[test]
    fn names_are_escaped() {
        let short = "Java_p_A_00024B_caf_000e9_12";
        assert_eq!(names("p/A$B", "café_2", "(I[Lq/C;)V"), [short.into(), format!("{short}__I_3Lq_C_2")]);
    }

    #[test]
    fn names_that_would_be_ambiguous_have_no_symbol() {
        assert!(names("p/1A", "f", "()V").is_empty());
        assert!(names("A", "0f", "()V").is_empty());
        assert_eq!(names("A", "f", "(Lp/2;)V"), ["Java_A_f"]);
    }
}
