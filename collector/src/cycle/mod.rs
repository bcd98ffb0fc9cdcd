//! Collection cycles: when they start, and what their phases do.

mod crew;
mod director;
mod driver;
mod forecast;
mod forwarding;
mod mark;
mod process;
mod relocate;
mod select;
mod tenuring;

pub use director::Director;
pub use forwarding::ForwardingIndex;
pub use mark::MarkEntry;
