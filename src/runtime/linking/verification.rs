//! Verifying a class (JVMS 4.10): by type checking if it has stack maps, and by the JDK's type inference if not.

use rjvm_classfile::ClassFile;
use rjvm_classfile::verifier::{self, Classes, Failure};

use crate::{Class, Exception, JavaResult, Loader, Thread, Thrown, vm};

pub fn verify(t: &mut Thread, class: &'static Class) -> JavaResult<()> {
    let Some(file) = class.file() else { return Ok(()) };
    let major = file.version().major;
    let infer_types = vm().natives.verify_old;
    if major < verifier::FIRST_VERSION {
        return infer_types(t, class);
    }
    let rejection = match verifier::verify(file, class.original(), &mut SeenFrom { t, loader: class.loader() }) {
        Ok(()) => return Ok(()),
        Err(Failure::Loading(thrown)) => return Err(thrown),
        Err(Failure::Rejected(rejection)) => rejection,
    };
    // Tools of that time often left the stack maps out, or stale.
    if major == verifier::FIRST_VERSION && !rejection.is_final {
        let second_opinion = infer_types(t, class);
        if !t.pending_is(Exception::VerifyError) && !t.pending_is(Exception::ClassFormatError) {
            return second_opinion;
        }
        t.take_pending();
    }
    let error = if rejection.is_format_error { Exception::ClassFormatError } else { Exception::VerifyError };
    Err(t.throw(error, rejection))
}

/// The classes that one loader sees.
struct SeenFrom<'a> {
    t: &'a mut Thread,
    loader: &'static Loader,
}

impl Classes for SeenFrom<'_> {
    type Class = &'static Class;
    type Error = Thrown;

    fn load(&mut self, name: &[u8]) -> JavaResult<&'static Class> {
        self.t.scoped(|t| self.loader.load(t, name))
    }

    fn file(&self, class: &'static Class) -> &ClassFile {
        class.file().expect("the verifier asks about no array class")
    }

    fn super_class(&self, class: &'static Class) -> Option<&'static Class> {
        class.super_class()
    }

    fn is_hidden(&self, class: &'static Class) -> bool {
        class.is_hidden()
    }

    fn same_package(&self, first: &'static Class, second: &'static Class) -> bool {
        first.same_package(second)
    }
}
