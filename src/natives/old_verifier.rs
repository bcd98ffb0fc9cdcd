//! Class files without stack maps are verified by the JDK's `libverify`, which reads them through these exports.
//!
//! It sees the class file as it was given: the original bytecode, and methods and fields by their position.
//! A string that it is lent lasts until its verification ends, so releasing one does nothing.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char, c_void};

use rjvm_classfile::{ClassFile, Code, MemberRef, MethodInfo, mutf8};
use rjvm_runtime::{Class, Exception, JavaResult, Thread};

use crate::export::Env;
use crate::exports;
use crate::jni::locals::in_native_frame;
use crate::jni::references::JniReference;
use crate::library::jdk_function;

/// `VerifyClassForMajorVersion`: a class, a buffer for the message with its size, and the version.
type Verify = unsafe extern "C" fn(Env, JniReference, *mut c_char, i32, i32) -> u8;

type Text = *const c_char;

const VERIFIED: u8 = 1;
const OUT_OF_MEMORY: u8 = 2;
const MALFORMED: u8 = 3;

thread_local! {
    /// The strings lent to the innermost verification. Loading a class for one can start another.
    static LENT: RefCell<HashSet<CString>> = RefCell::default();
    /// The version of a class that it is about, for which the class's mirror stands.
    static SUBJECT: Cell<Option<&'static Class>> = const { Cell::new(None) };
}

pub(crate) fn verify_old(t: &mut Thread, class: &'static Class) -> JavaResult<()> {
    let function = jdk_function(t, "verify", c"VerifyClassForMajorVersion")?;
    // SAFETY: that is the function's C type.
    let verify = unsafe { std::mem::transmute::<*mut c_void, Verify>(function) };
    let outer_subject = SUBJECT.replace(Some(class));
    let mut message = vec![0; class.name().len() + 256];
    let (buffer, size, major) = (message.as_mut_ptr().cast(), message.len() as i32, file(class).version().major.into());
    let outer = LENT.take();
    let outcome = t.scoped(|t| {
        let (env, mirror) = (t.jni_env(), JniReference::local(Some(class.mirror(t).handle())));
        // SAFETY: the thread is in native state, the reference is live, and the buffer has that size.
        in_native_frame(t, |t| t.blocked(|| unsafe { verify(env, mirror, buffer, size, major) }))
    });
    LENT.set(outer);
    SUBJECT.set(outer_subject);
    if let Some(exception) = t.take_pending() {
        return Err(t.throw_object(exception));
    }
    let error = match outcome {
        VERIFIED => return Ok(()),
        OUT_OF_MEMORY => Exception::OutOfMemoryError,
        MALFORMED => Exception::ClassFormatError,
        _ => Exception::VerifyError,
    };
    Err(t.throw(error, mutf8::to_string(CStr::from_bytes_until_nul(&message).map_or(&message, CStr::to_bytes))))
}

fn lend(text: &[u8]) -> Text {
    let text = CString::new(text).expect("modified UTF-8 has no zero byte");
    LENT.with_borrow_mut(|lent| {
        lent.get(&text).map(|known| known.as_ptr()).unwrap_or_else(|| {
            let address = text.as_ptr();
            lent.insert(text);
            address
        })
    })
}

/// A hidden class's own constant stands for it, although the name in the file may be another class's.
fn lend_class_name(class: &'static Class, index: u16) -> Text {
    let file = file(class);
    lend(if index == file.this_index() { class.name() } else { file.class_name(index).unwrap_or_default() })
}

fn file(class: &'static Class) -> &'static ClassFile {
    let version = SUBJECT.get().filter(|version| version.original() == class).unwrap_or(class);
    version.file().expect("libverify reads only the class that it was given")
}

fn method(class: &'static Class, index: i32) -> &'static MethodInfo {
    &file(class).methods()[index as usize]
}

fn code(class: &'static Class, index: i32) -> Option<Code<'static>> {
    method(class, index).code(file(class))
}

fn member(class: &'static Class, index: i32) -> MemberRef<'static> {
    file(class).member_ref(index as u16).expect("libverify checks a constant's tag first")
}

/// # Safety
/// `out` has room for all the values.
unsafe fn write_all<T>(out: *mut T, values: impl IntoIterator<Item = T>) {
    for (position, value) in values.into_iter().enumerate() {
        // SAFETY: by this function's contract.
        unsafe { out.add(position).write(value) };
    }
}

/// Exports that answer a question about a class, and cannot fail.
macro_rules! queries {
    ($($name:ident($class:ident $(, $argument:ident: $type:ty)*) -> $result:ty = $answer:expr;)*) => {
        exports!($(fn $name(_t: &mut Thread, $class: &'static Class $(, $argument: $type)*) -> JavaResult<$result> {
            Ok($answer)
        })*);
    };
}

/// Exports that fill an array, whose size the caller has asked for.
macro_rules! listings {
    ($($name:ident($class:ident $(, $argument:ident)*) -> [$element:ty] = $values:expr;)*) => {
        queries!($($name($class $(, $argument: i32)*, out: *mut $element) -> () = {
            let values = $values;
            // SAFETY: libverify sizes the array by the matching count.
            unsafe { write_all(out, values) }
        };)*);
    };
}

queries! {
    JVM_IsInterface(class) -> bool = class.is_interface();
    JVM_IsSameClassPackage(class, other: &'static Class) -> bool = class.same_package(other);
    JVM_GetClassNameUTF(class) -> Text = lend(class.name());
    JVM_GetClassCPEntriesCount(class) -> i32 = file(class).pool_size().into();
    JVM_GetClassFieldsCount(class) -> i32 = file(class).fields().len() as i32;
    JVM_GetClassMethodsCount(class) -> i32 = file(class).methods().len() as i32;
    JVM_GetFieldIxModifiers(class, index: i32) -> i32 = file(class).fields()[index as usize].flags.bits().into();

    JVM_GetMethodIxModifiers(class, index: i32) -> i32 = method(class, index).flags.bits().into();
    JVM_GetMethodIxNameUTF(class, index: i32) -> Text = lend(method(class, index).name(file(class)));
    JVM_GetMethodIxSignatureUTF(class, index: i32) -> Text = lend(method(class, index).descriptor(file(class)));
    JVM_GetMethodIxArgsSize(class, index: i32) -> i32 = method(class, index).argument_slots(file(class)) as i32;
    JVM_GetMethodIxExceptionsCount(class, index: i32) -> i32 =
        method(class, index).exceptions(file(class)).len() as i32;
    JVM_IsConstructorIx(class, index: i32) -> bool = method(class, index).name(file(class)) == b"<init>";
    JVM_IsVMGeneratedMethodIx(_class, _index: i32) -> bool = false;
    JVM_GetMethodIxLocalsCount(class, index: i32) -> i32 = code(class, index).map_or(0, |it| it.max_locals.into());
    JVM_GetMethodIxMaxStack(class, index: i32) -> i32 = code(class, index).map_or(0, |it| it.max_stack.into());
    JVM_GetMethodIxByteCodeLength(class, index: i32) -> i32 =
        code(class, index).map_or(0, |it| it.bytecode().len() as i32);
    JVM_GetMethodIxExceptionTableLength(class, index: i32) -> i32 =
        code(class, index).map_or(0, |it| it.handlers().len() as i32);

    JVM_GetCPClassNameUTF(class, index: i32) -> Text = lend_class_name(class, index as u16);
    JVM_GetCPFieldClassNameUTF(class, index: i32) -> Text = lend_class_name(class, member(class, index).class_index);
    JVM_GetCPFieldSignatureUTF(class, index: i32) -> Text = lend(member(class, index).descriptor);
    JVM_GetCPMethodClassNameUTF(class, index: i32) -> Text = lend_class_name(class, member(class, index).class_index);
    JVM_GetCPMethodNameUTF(class, index: i32) -> Text = lend(member(class, index).name);
    JVM_GetCPMethodSignatureUTF(class, index: i32) -> Text = lend(member(class, index).descriptor);
    JVM_GetCPFieldModifiers(class, index: i32, holder: &'static Class) -> i32 = {
        let MemberRef { name, descriptor, .. } = member(class, index);
        holder.declared_field(name, descriptor).map_or(-1, |field| field.access_flags().into())
    };
    JVM_GetCPMethodModifiers(class, index: i32, holder: &'static Class) -> i32 = {
        let MemberRef { name, descriptor, .. } = member(class, index);
        holder.declared_method(name, descriptor).map_or(-1, |method| method.access_flags().into())
    };
}

listings! {
    JVM_GetClassCPTypes(class) -> [u8] =
        (0..file(class).pool_size()).map(|at| file(class).tag(at).map_or(0, |tag| tag as u8));
    JVM_GetMethodIxByteCode(class, index) -> [u8] = code(class, index).map_or(vec![], |it| it.bytecode().to_vec());
    JVM_GetMethodIxExceptionIndexes(class, index) -> [u16] = method(class, index).exceptions(file(class));
    JVM_GetMethodIxExceptionTableEntry(class, index, row) -> [u32] = code(class, index)
        .and_then(|it| it.handlers().get(row as usize))
        .map_or([0; 4], |it| [it.start, it.end, it.target, it.catch_type.unwrap_or(0).into()]);
}

exports!(
    fn JVM_FindClassFromClass(
        t: &mut Thread,
        name: &CStr,
        initialize: bool,
        from: &'static Class,
    ) -> JavaResult<&'static Class> {
        let class = from.loader().load(t, name.to_bytes())?;
        if initialize {
            class.initialize(t)?;
        }
        Ok(class)
    }
);

#[unsafe(no_mangle)]
extern "C" fn JVM_ReleaseUTF(_text: Text) {}
