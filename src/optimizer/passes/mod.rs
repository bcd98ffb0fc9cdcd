//! Transformations of a finished graph. Each tells whether it changed anything, and [`tidy`] follows if so.

mod branches;
mod counted;
mod escape;
mod hoist;
mod linear;
mod lower;
mod merge;
mod ranges;
mod simplify;
mod sink;
mod tidy;
mod unroll;
mod unswitch;
mod vectorize;

pub use branches::{form_selects, split_guards, thread_branches};
pub use escape::replace_scalars;
pub use hoist::hoist_from_loops;
pub use lower::lower;
pub use simplify::simplify;
pub use tidy::tidy;
pub use unroll::unroll;
pub use unswitch::unswitch;
pub use vectorize::vectorize;

use crate::ir::{Graph, Loop, Memory, Shape};

/// The memory that a loop may write.
fn clobbered_by(graph: &Graph, shape: &Shape, cycle: &Loop) -> Vec<Memory> {
    let mut clobbered = Vec::new();
    let nodes = shape.blocks_of(cycle).iter().flat_map(|&block| &graph[block].nodes);
    for memory in nodes.filter_map(|&node| graph[node].op.clobbers()) {
        if !clobbered.contains(&memory) {
            clobbered.push(memory);
        }
    }
    clobbered
}
