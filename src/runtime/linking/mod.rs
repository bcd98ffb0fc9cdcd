//! Linking, resolution, method selection and initialization (JVMS 5.4 and 5.5).

mod access;
mod initialization;
mod preparation;
mod remembered;
mod resolution;
mod selection;
mod verification;
mod violations;

pub use access::check_class_access;
pub(crate) use access::check_supertypes;
pub use remembered::RememberedError;
pub use resolution::{resolve_field, resolve_method};
pub(crate) use verification::verify;
