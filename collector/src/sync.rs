//! The primitives under [`crate::protocol`]. The model checker's tests put their own in this module's place.

pub use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

pub use crossbeam::queue::SegQueue as Queue;

/// One step of a wait for another thread's short task. It sleeps, since that thread may need this core.
pub fn back_off() {
    std::thread::sleep(Duration::from_micros(10));
}
