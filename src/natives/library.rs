//! Native libraries: the JDK's own, which the VM opens, and the exports through which Java opens the rest.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use rjvm_runtime::{Exception, JavaResult, Thread, vm};

use crate::exports_without_env;

/// An open shared library.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

// SAFETY: a `dlopen` handle is valid on every thread, and the dynamic linker does its own locking.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

static LIBJAVA: OnceLock<Library> = OnceLock::new();

impl Library {
    /// Runs the library's initializers, so a Java thread calls this in native state. The error is the dynamic linker's.
    pub fn open(path: &CStr) -> Result<Library, String> {
        // SAFETY: `path` is a C string. After a failure, `dlerror` returns one that lasts until this thread's next
        // call.
        unsafe {
            NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY))
                .map(Library)
                .ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        }
    }

    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the library is open, and `name` is a C string.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    fn load(t: &mut Thread, path: &CStr) -> JavaResult<Library> {
        t.blocked(|| Library::open(path)).map_err(|reason| {
            t.throw(Exception::UnsatisfiedLinkError, format_args!("{}: {reason}", path.to_string_lossy()))
        })
    }

    /// Opens `lib<name>.so` of the JDK.
    fn of_jdk(t: &mut Thread, name: &str) -> JavaResult<Library> {
        let path = vm().options.java_home.join(format!("lib/lib{name}.so"));
        Library::load(t, &CString::new(path.into_os_string().into_vec()).expect("a path holds no NUL"))
    }
}

pub(crate) fn load_libjava(t: &mut Thread) -> JavaResult<()> {
    let library = Library::of_jdk(t, "java")?;
    LIBJAVA.get_or_init(|| library);
    Ok(())
}

pub(crate) fn libjava() -> Library {
    *LIBJAVA.get().expect("libjava is loaded before any Java code runs")
}

/// Finds a function of `lib<library>.so` of the JDK, which then stays open.
pub fn jdk_function(t: &mut Thread, library: &str, name: &CStr) -> JavaResult<*mut c_void> {
    let function = Library::of_jdk(t, library)?.symbol(name).ok_or_else(|| {
        t.throw(Exception::UnsatisfiedLinkError, format_args!("lib{library}.so has no {}", name.to_string_lossy()))
    })?;
    Ok(function.as_ptr())
}

exports_without_env!(
    fn JVM_LoadLibrary(t: &mut Thread, path: &CStr, throw_on_failure: bool) -> JavaResult<*mut c_void> {
        let library =
            if throw_on_failure { Some(Library::load(t, path)?) } else { t.blocked(|| Library::open(path)).ok() };
        Ok(library.map_or(ptr::null_mut(), |library| library.0.as_ptr()))
    }

    fn JVM_LoadZipLibrary(t: &mut Thread) -> JavaResult<*mut c_void> {
        Ok(Library::of_jdk(t, "zip")?.0.as_ptr())
    }
);

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: *mut c_void) {
    // SAFETY: libjava passes a handle from `JVM_LoadLibrary`, once.
    unsafe { libc::dlclose(library) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the JDK passes an open library or `RTLD_DEFAULT`, and a C string.
    unsafe { libc::dlsym(library, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}
