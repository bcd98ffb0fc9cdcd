//! The collector under a toy runtime, on real threads.

mod barriers;
mod memory;
mod overlap;
mod plans;
mod references;
mod shadow;
mod threads;
mod toy;
