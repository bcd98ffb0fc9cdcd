//! Threads: their state, their start and end, waiting, and monitors.

mod event;
mod lifecycle;
mod lock_stack;
mod monitors;
mod native;
mod parking;
mod registry;
mod status;
mod thread;
mod thread_object;
mod unmounting;
mod virtual_threads;

pub use lifecycle::spawn_daemon;
pub(crate) use lock_stack::REPEATED;
pub(crate) use monitors::Monitors;
pub use native::set_native_name;
pub(crate) use native::spawn_native;
pub use registry::{ThreadCounts, Threads};
pub use status::{Blocker, ThreadStatus, WaitCounts};
pub use thread::Thread;
pub use thread_object::ThreadObject;
pub use unmounting::{Outcome, Stop};
pub use virtual_threads::VirtualThread;

/// 2^64 over the golden ratio. A product with it spreads a small number over all the bits of a word.
const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
