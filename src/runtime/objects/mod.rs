//! Java objects as Rust sees them: references, handles, allocation, arrays and strings.

mod allocation;
mod array_copy;
mod arrays;
mod boxing;
mod handles;
mod header;
mod intern;
mod object;
mod references;
mod strings;

pub use arrays::{ARRAY_BASE, Elements};
pub(crate) use arrays::{array_size, length_of};
pub(crate) use boxing::{box_class, boxed_type};
pub(crate) use handles::HandleStack;
pub use handles::{Global, Handle, HandleMark, Weak};
pub use header::class_of;
pub(crate) use header::{CONTENDED, HEADER_SIZE, LOCKED};
pub(crate) use intern::StringTable;
pub use object::{Obj, Primitive};
pub(crate) use references::{PendingReferences, REFERENT, is_inactive_final};
pub use strings::Characters;
