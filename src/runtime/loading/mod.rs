//! Class loaders and modules: finding, defining and recording classes.

mod boot_path;
mod constraints;
mod cycles;
mod definition;
mod image;
mod loader;
pub mod modules;
pub mod redefinition;
mod search_path;
pub mod transformation;

pub use boot_path::BootPath;
pub(crate) use constraints::Constraints;
pub(crate) use cycles::Unfinished;
pub use definition::{Definition, Hidden};
pub use loader::Loader;
pub(crate) use loader::Loaders;
pub use modules::Module;
