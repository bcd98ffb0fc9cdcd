//! Making written code visible to instruction fetch, on processors that don't see to that themselves.
//!
//! Protocol: (1) write the code, (2) clean it from the data cache and invalidate it in every instruction cache, (3)
//! have every core that runs a thread of ours drop what it has fetched ahead, and only then (4) publish its address. A
//! thread that is not running drops that when it is next scheduled.

use std::ffi::c_int;
use std::io;
use std::ops::Range;

use libc::{MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE};
use nix::errno::Errno;

const IS_COHERENT: bool = cfg!(target_arch = "x86_64");

unsafe extern "C" {
    /// From the C compiler's runtime.
    fn __clear_cache(start: *const u8, end: *const u8);
}

fn membarrier(command: c_int) -> nix::Result<()> {
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }).map(drop)
}

/// Comes before any [`synchronize`]. The kernel takes milliseconds over it once the process has a second thread.
pub(super) fn register() -> io::Result<()> {
    if IS_COHERENT {
        return Ok(());
    }
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE).map_err(|error| {
        io::Error::other(format!("the membarrier system call, which generated code depends on, is refused: {error}"))
    })
}

/// Steps 2 and 3.
///
/// # Safety
/// The addresses are mapped and readable.
pub(super) unsafe fn synchronize(code: Range<usize>) {
    if !IS_COHERENT {
        // SAFETY: by this function's contract.
        unsafe { __clear_cache(code.start as _, code.end as _) };
        membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE).expect("the process has registered");
    }
}
