//! The JVMTI functions. They are called in native state, and trust pointers that are not null.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use rjvm_natives::{JniReference, set_native_prefixes};
use rjvm_runtime::execution::redefined_methods::expect_redefinitions;
use rjvm_runtime::{Class, Handle, Loader, Thread, Thrown, modules, redefinition, transformation, vm, well_known};

use super::environment::{Environment, capability};
use super::events::{self, Callbacks};
use super::{IS_LOADING, refuse};

const PHASE_ONLOAD: i32 = 1;
const PHASE_LIVE: i32 = 4;

thread_local! {
    /// By environment. `libinstrument` keeps a value only within a native call, which pins a virtual thread.
    static STORAGE: RefCell<HashMap<usize, usize>> = RefCell::default();
}

/// A `jvmtiError`.
#[repr(transparent)]
pub struct Error(i32);

impl Error {
    const NONE: Error = Error(0);
    const INVALID_OBJECT: Error = Error(20);
    const INVALID_CLASS: Error = Error(21);
    pub const NOT_AVAILABLE: Error = Error(98);
    const MUST_POSSESS_CAPABILITY: Error = Error(99);
    const NULL_POINTER: Error = Error(100);
    const ILLEGAL_ARGUMENT: Error = Error(103);
    const CLASS_LOADER_UNSUPPORTED: Error = Error(106);
    const OUT_OF_MEMORY: Error = Error(110);
    const INTERNAL: Error = Error(113);
    const UNATTACHED_THREAD: Error = Error(115);
}

type Outcome<T = ()> = Result<T, Error>;

#[repr(C)]
pub struct ClassDefinition {
    class: JniReference,
    length: i32,
    bytes: *const u8,
}

macro_rules! functions {
    ($($name:ident($($argument:tt: $type:ty),*) $body:block)*) => {$(
        pub unsafe extern "C" fn $name($($argument: $type),*) -> Error {
            // SAFETY: the agent passes what JVMTI specifies.
            #[allow(unused_unsafe, reason = "some functions take no pointer")]
            let body = || -> Outcome { unsafe { $body } };
            body().err().unwrap_or(Error::NONE)
        }
    )*};
}

functions! {
    set_event_callbacks(environment: &Environment, table: *const u8, size: i32) {
        let (mut callbacks, size) = (Callbacks::default(), count(size)?.min(size_of::<Callbacks>()));
        if !table.is_null() {
            table.copy_to((&raw mut callbacks).cast(), size);
        }
        environment.state.lock().callbacks = callbacks;
        Ok(())
    }
    set_event_notification_mode(environment: &Environment, mode: i32, event: i32, thread: *const c_void) {
        for_no_thread(thread, "SetEventNotificationMode")?;
        match event {
            events::VM_INIT => environment.state.lock().wants_vm_init = mode != 0,
            events::CLASS_FILE_LOAD_HOOK => {
                transformation::set_transformer(events::offer_class_file);
                environment.state.lock().wants_class_files = mode != 0;
            }
            _ if mode != 0 => return Err(refuse(format_args!("event {event}"))),
            _ => {}
        }
        Ok(())
    }
    get_phase(_: &Environment, phase: *mut i32) {
        put(phase, if IS_LOADING.load(Relaxed) { PHASE_ONLOAD } else { PHASE_LIVE })
    }
    get_potential_capabilities(_: &Environment, capabilities: *mut u128) {
        put(capabilities, capability::ALL)
    }
    get_capabilities(environment: &Environment, capabilities: *mut u128) {
        put(capabilities, environment.state.lock().capabilities)
    }
    add_capabilities(environment: &Environment, wanted: *const [u8; 16]) {
        let wanted = u128::from_le_bytes(*wanted.as_ref().ok_or(Error::NULL_POINTER)?);
        if wanted & !capability::ALL != 0 {
            return Err(refuse(format_args!("capability number {}", (wanted & !capability::ALL).trailing_zeros())));
        }
        if wanted & (capability::REDEFINE | capability::RETRANSFORM) != 0 {
            in_vm(|t| { expect_redefinitions(t); Ok(()) })?;
        }
        environment.state.lock().capabilities |= wanted;
        Ok(())
    }
    get_environment_local_storage(environment: &Environment, data: *mut usize) {
        put(data, environment.state.lock().storage)
    }
    set_environment_local_storage(environment: &Environment, data: usize) {
        environment.state.lock().storage = data;
        Ok(())
    }
    get_thread_local_storage(environment: usize, thread: *const c_void, data: *mut usize) {
        for_no_thread(thread, "GetThreadLocalStorage")?;
        put(data, STORAGE.try_with(|storage| storage.borrow().get(&environment).copied()).ok().flatten().unwrap_or(0))
    }
    set_thread_local_storage(environment: usize, thread: *const c_void, data: usize) {
        for_no_thread(thread, "SetThreadLocalStorage")?;
        STORAGE.try_with(|storage| _ = storage.borrow_mut().insert(environment, data)).map_err(|_| Error::INTERNAL)
    }
    allocate(_: &Environment, size: i64, memory: *mut *mut u8) {
        put(memory, allocate_array(count(size)?)?)
    }
    deallocate(_: &Environment, memory: *mut c_void) {
        libc::free(memory);
        Ok(())
    }
    dispose_environment(environment: &Environment) {
        environment.dispose();
        publish_prefixes();
        Ok(())
    }
    get_loaded_classes(_: &Environment, length: *mut i32, array: *mut *mut JniReference) {
        in_vm(|t| put_classes(t, vm().classes.all(t), length, array))
    }
    get_class_loader_classes(_: &Environment, loader: JniReference, length: *mut i32, array: *mut *mut JniReference) {
        in_vm(|t| put_classes(t, Loader::of(t, loader.resolve(t)).initiated_classes(), length, array))
    }
    get_named_module(_: &Environment, loader: JniReference, package: *const c_char, module: *mut JniReference) {
        let package = text(package)?;
        in_vm(|t| {
            let found = modules::named_module_of(t, Loader::of(t, loader.resolve(t)), package);
            put(module, JniReference::local(found))
        })
    }
    get_object_size(_: &Environment, object: JniReference, size: *mut i64) {
        in_vm(|t| put(size, object.resolve(t).ok_or(Error::INVALID_OBJECT)?.get(t).size() as i64))
    }
    is_modifiable_class(_: &Environment, class: JniReference, answer: *mut bool) {
        in_vm(|t| put(answer, redefinition::is_modifiable(class_of(t, class.resolve(t))?)))
    }
    redefine_classes(environment: &Environment, length: i32, definitions: *const ClassDefinition) {
        let request = |it: &ClassDefinition| Ok((it.class, Some(elements(it.bytes, it.length)?.to_vec())));
        let requests = elements(definitions, length)?.iter().map(request).collect::<Outcome<_>>()?;
        redefine(environment, capability::REDEFINE, requests)
    }
    retransform_classes(environment: &Environment, length: i32, classes: *const JniReference) {
        let requests = elements(classes, length)?.iter().map(|&class| (class, None)).collect();
        redefine(environment, capability::RETRANSFORM, requests)
    }
    set_native_method_prefixes(environment: &Environment, length: i32, prefixes: *const *const c_char) {
        environment.can(capability::NATIVE_PREFIX).then_some(()).ok_or(Error::MUST_POSSESS_CAPABILITY)?;
        let prefixes = elements(prefixes, length)?.iter().map(|&prefix| text(prefix).map(<[u8]>::to_vec));
        environment.state.lock().native_prefixes = prefixes.collect::<Outcome<_>>()?;
        publish_prefixes();
        Ok(())
    }
    add_to_bootstrap_class_loader_search(_: &Environment, path: *const c_char) {
        let path = Path::new(OsStr::from_bytes(text(path)?));
        vm().boot_path.append(path);
        (path.exists() || IS_LOADING.load(Relaxed)).then_some(()).ok_or(Error::ILLEGAL_ARGUMENT)
    }
    add_to_system_class_loader_search(_: &Environment, path: *const c_char) {
        let path = text(path)?;
        in_vm(|t| t.scoped(|t| append_to_class_path(t, path)))
    }
}

/// Runs `body` in the VM. The handles that it makes are the agent's local references.
///
/// # Safety
/// The thread is in native state.
unsafe fn in_vm(body: impl FnOnce(&mut Thread) -> Outcome) -> Outcome {
    // SAFETY: native code holds no borrow of its thread.
    unsafe { Thread::current() }.ok_or(Error::UNATTACHED_THREAD)?.from_native(body)
}

fn for_no_thread(thread: *const c_void, function: &str) -> Outcome {
    if thread.is_null() { Ok(()) } else { Err(refuse(format_args!("function {function} for a given thread"))) }
}

fn count(number: impl TryInto<usize>) -> Outcome<usize> {
    number.try_into().map_err(|_| Error::ILLEGAL_ARGUMENT)
}

/// # Safety
/// `output` is null or writable.
unsafe fn put<T>(output: *mut T, value: T) -> Outcome {
    // SAFETY: the caller's.
    (!output.is_null()).then(|| unsafe { output.write_unaligned(value) }).ok_or(Error::NULL_POINTER)
}

/// # Safety
/// `start` is null or a C string.
unsafe fn text<'a>(start: *const c_char) -> Outcome<&'a [u8]> {
    // SAFETY: the caller's.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_bytes()).ok_or(Error::NULL_POINTER)
}

/// # Safety
/// `start` is null or has that many elements.
unsafe fn elements<'a, T>(start: *const T, length: i32) -> Outcome<&'a [T]> {
    match count(length)? {
        0 => Ok(&[]),
        _ if start.is_null() => Err(Error::NULL_POINTER),
        // SAFETY: the caller's.
        length => Ok(unsafe { slice::from_raw_parts(start, length) }),
    }
}

/// Memory for the agent to give to `Deallocate`.
fn allocate_array<T>(length: usize) -> Outcome<*mut T> {
    if length == 0 {
        return Ok(ptr::null_mut());
    }
    // SAFETY: any size may be asked for.
    let memory = unsafe { libc::calloc(length, size_of::<T>()) };
    if memory.is_null() { Err(Error::OUT_OF_MEMORY) } else { Ok(memory.cast()) }
}

/// # Safety
/// The outputs are null or writable.
unsafe fn put_classes(
    t: &Thread,
    mut classes: Vec<&Class>,
    length: *mut i32,
    array: *mut *mut JniReference,
) -> Outcome {
    classes.retain(|class| class.primitive().is_none());
    let mirrors = allocate_array::<JniReference>(classes.len())?;
    // SAFETY: the caller's, and `mirrors` has room for them all.
    unsafe {
        for (index, class) in classes.iter().enumerate() {
            mirrors.add(index).write(JniReference::local(Some(class.mirror(t).handle())));
        }
        put(length, classes.len() as i32).and_then(|()| put(array, mirrors))
    }
}

fn class_of(t: &Thread, mirror: Option<Handle>) -> Outcome<&'static Class> {
    let mirror = mirror.filter(|mirror| well_known::CLASS.is(mirror.class(t))).ok_or(Error::INVALID_CLASS)?;
    Ok(mirror.get(t).as_class())
}

/// # Safety
/// The thread is in native state, and the references are live.
unsafe fn redefine(
    environment: &Environment,
    capability: u128,
    requests: Vec<(JniReference, Option<Vec<u8>>)>,
) -> Outcome {
    environment.can(capability).then_some(()).ok_or(Error::MUST_POSSESS_CAPABILITY)?;
    // SAFETY: the caller's.
    unsafe {
        in_vm(|t| {
            let requests = requests.into_iter().map(|(class, bytes)| Ok((class_of(t, class.resolve(t))?, bytes)));
            let requests = requests.collect::<Outcome<_>>()?;
            redefinition::redefine(t, requests).map_err(|refusal| Error(refusal as i32))
        })
    }
}

fn publish_prefixes() {
    set_native_prefixes(Environment::all().iter().flat_map(|it| it.state.lock().native_prefixes.clone()).collect());
}

fn append_to_class_path(t: &mut Thread, path: &[u8]) -> Outcome {
    let failed = |t: &Thread, _: Thrown| t.take_pending().map_or(Error::INTERNAL, |_| Error::ILLEGAL_ARGUMENT);
    let loader = Loader::system_object(t).map_err(|it| failed(t, it))?.ok_or(Error::INTERNAL)?;
    let append = loader.class(t).lookup_method(b"appendToClassPathForInstrumentation", b"(Ljava/lang/String;)V");
    let append = append.filter(|method| !method.is_static()).ok_or(Error::CLASS_LOADER_UNSUPPORTED)?;
    let path = t.new_string(&String::from_utf8_lossy(path)).map_err(|it| failed(t, it))?;
    t.call(append, &[loader.into(), path.into()]).map(drop).map_err(|it| failed(t, it))
}
