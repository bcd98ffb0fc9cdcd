//! Linking, resolution, method selection and initialization (JVMS 5.4 and 5.5).

mod access;
mod initialization;
mod loader_agreement;
mod preparation;
mod remembered_error;
mod resolution;
mod selection;
mod verification;

pub use access::check_class_access;
pub(crate) use access::{Nest, check_supertypes};
pub use remembered_error::RememberedError;
pub use resolution::{resolve_field, resolve_method};
pub(crate) use verification::verify;
