//! A thread's stack: its [`limit`], and the [`frames`] on it.
//!
//! The collector heals frames behind a [`watermark`], and exceptions [`unwind`] them. A program knows them as
//! [`java_frames`], one for each running method, which it keeps in a [`backtrace`] or a [`snapshot`].
//!
//! Invariant: a thread's frames are read only while it is in the runtime, where its anchor leads to them.

pub mod backtrace;
pub mod frames;
mod java_frames;
mod limit;
pub mod snapshot;
pub(super) mod unwind;
pub(crate) mod watermark;

pub use java_frames::JavaFrame;
pub(crate) use limit::{StackState, native_stack_size};
