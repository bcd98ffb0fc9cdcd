//! Noticing that the loading of a class has come to need that same class.

use super::Loader;
use crate::{JavaResult, Thread, throw};

/// A part of loading that runs the program's code.
#[derive(PartialEq)]
pub(super) enum Step {
    LoadClass,
    Supertypes,
}

/// A step that a thread is in the middle of.
#[derive(PartialEq)]
pub(crate) struct Unfinished {
    loader: *const Loader,
    step: Step,
    name: Box<[u8]>,
}

impl Loader {
    /// Takes a step for the class `name`, unless this thread is already within it.
    pub(super) fn without_cycle<R>(
        &self,
        t: &mut Thread,
        step: Step,
        name: &[u8],
        take: impl FnOnce(&mut Thread) -> JavaResult<R>,
    ) -> JavaResult<R> {
        let entry = Unfinished { loader: self, step, name: name.into() };
        if t.loading.contains(&entry) {
            throw!(t, ClassCircularityError, "{}", rjvm_classfile::mutf8::to_string(name));
        }
        t.check_stack()?;
        t.loading.push(entry);
        let result = take(t);
        t.loading.pop();
        result
    }
}
