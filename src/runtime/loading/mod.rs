//! Class loaders and modules: finding, defining and recording classes.

mod boot;
mod constraints;
mod definition;
mod image;
mod loader;
pub mod modules;
mod search_path;

pub use boot::BootPath;
pub(crate) use constraints::Constraints;
pub use definition::{Definition, Hidden};
pub use loader::Loader;
pub(crate) use loader::Loaders;
pub use modules::Module;
