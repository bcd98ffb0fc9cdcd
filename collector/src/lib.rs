//! A concurrent, generational, compacting heap on colored pointers.
//!
//! The crate knows no Java. A [`Binding`] supplies object layout and roots, and each application thread owns a
//! [`Mutator`], through which it allocates, reads and writes references, and answers pauses and handshakes.
//!
//! Invariant: every reference that a running thread holds is good. An [`Obj`] is such a reference, and borrows the
//! thread's [`Access`]. Whatever can reach a safepoint takes `&mut Mutator`, so no `Obj` lives across one.
#![allow(unused)]

mod api;
mod binding;
mod config;
mod object;

pub use api::*;
pub use binding::{Binding, Level, Shape, Strength, Weak};
pub use config::{Cause, Config, Generation, GenerationStatistics, HeapError, OutOfMemory, Statistics};
pub use object::{Immovable, Obj, Slot};
