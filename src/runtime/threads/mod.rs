//! Threads: their state, their start and end, waiting, and monitors.

mod event;
mod lifecycle;
mod lock_stack;
mod monitors;
mod parking;
mod registry;
mod status;
mod thread;
mod unmounting;
mod virtual_threads;

pub use lifecycle::spawn_daemon;
pub(crate) use lifecycle::spawn_native;
pub(crate) use monitors::Monitors;
pub use registry::{ThreadCounts, Threads};
pub use status::{Blocker, ThreadStatus, WaitCounts};
pub use thread::Thread;
pub use unmounting::{Outcome, Stop};
pub use virtual_threads::VirtualThread;
