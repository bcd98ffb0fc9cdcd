//! Management and diagnostics of a running VM.

use rjvm_runtime::{JavaResult, Natives, Thread};

/// Everything that the runtime needs from the crates above it.
pub fn natives() -> Natives {
    rjvm_natives::natives()
}

/// Starts the services, on the main thread of a booted VM.
pub fn start(_: &mut Thread) -> JavaResult<()> {
    Ok(())
}
