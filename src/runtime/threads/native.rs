//! The operating system's threads, and their stacks.
//!
//! Deliberately absent: `std::thread`. It maps a stack for signals in each thread that it starts, which no handler of
//! ours uses. That halves the number of threads that `vm.max_map_count` allows, and a refusal is then a panic in the
//! new thread, where Java expects an error from `start`.

use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{io, ptr};

use crate::execution::stack::native_stack_size;

/// What a thread gets that asks for less.
const SMALLEST_STACK: usize = 64 << 10;

type Task = Box<dyn FnOnce() + Send>;

/// Starts a thread for which Java asks a stack of `stack_size` bytes.
pub fn spawn_native(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    extern "C" fn run(task: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn_native` has given the box to this thread.
        let task = unsafe { Box::from_raw(task.cast::<Task>()) };
        task();
        ptr::null_mut()
    }
    let name = name.to_owned();
    let task = Box::into_raw(Box::<Task>::new(Box::new(move || {
        set_native_name(&name);
        body();
    })));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the first call initializes the attributes, which are destroyed after their last use. Only a thread that
    // has started takes the task over.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(attributes, native_stack_size(stack_size.max(SMALLEST_STACK)));
        let error = libc::pthread_create(thread.as_mut_ptr(), attributes, run, task.cast());
        libc::pthread_attr_destroy(attributes);
        if error != 0 {
            drop(Box::from_raw(task));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(())
}

/// Names the calling thread for the system's tools. The kernel keeps 15 bytes.
pub fn set_native_name(name: &str) {
    _ = nix::sys::prctl::set_name(&CString::new(name.replace('\0', "")).expect("no NUL is left"));
}

/// The addresses that the calling thread's stack spans.
pub(super) fn stack_bounds() -> Range<usize> {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the first call initializes the attributes, which are destroyed after their last use.
    unsafe {
        let error = libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr());
        assert_eq!(error, 0, "no bounds of the stack");
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    low.addr()..low.addr() + size
}
