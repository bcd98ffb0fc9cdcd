//! The type-checking verifier of JVMS 4.10.1, for class files from version 50 on.
//!
//! Each method is read once from front to back. Its `StackMapTable` declares the types wherever paths meet, and each
//! path is checked against the declaration. Types are names: a class is loaded only when two different names must
//! be compared, the expected one first, and the actual one only if the expected one is no interface.
//! Invariant: the class file has passed the format checks.
//! Deliberately absent: type inference for older files, which the JDK's own `libverify` does.

mod error;
mod frame;
mod hierarchy;
mod instructions;
mod members;
mod method;
mod stack_map;
mod types;

pub use error::{Failure, Rejection};
pub use hierarchy::Classes;

use crate::ClassFile;

/// The first version that has stack maps.
pub const FIRST_VERSION: u16 = 50;

/// Verifies every method of `class`, whose class file is `file`.
pub fn verify<C: Classes>(file: &ClassFile, class: C::Class, classes: &mut C) -> Result<(), Failure<C::Error>> {
    let mut hierarchy = hierarchy::Hierarchy::new(file, class, classes);
    for method in file.methods() {
        if let Some(code) = method.code(file) {
            method::verify_method(file, method, &code, &mut hierarchy)?;
        }
    }
    Ok(())
}
