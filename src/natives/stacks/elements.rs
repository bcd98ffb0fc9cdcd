//! Filling in `StackTraceElement`s.

use rjvm_runtime::execution::stack::backtrace::Location;
use rjvm_runtime::{Handle, JavaResult, KnownField, Ref, Thread};

use crate::to_java::{self, known_class};

known_class!(element = "java/lang/StackTraceElement" {
    CLASS_OBJECT: Ref = "declaringClassObject",
    CLASS_NAME: Ref = "declaringClass",
    METHOD_NAME: Ref = "methodName",
    FILE_NAME: Ref = "fileName",
    LINE: i32 = "lineNumber",
    MODULE_NAME: Ref = "moduleName",
    MODULE_VERSION: Ref = "moduleVersion",
    LOADER_NAME: Ref = "classLoaderName",
});

static LOADER_NAME: KnownField<Ref> = KnownField::new("java/lang/ClassLoader", "name");

pub fn fill(t: &mut Thread, element: Handle, location: Location) -> JavaResult<()> {
    let (class, module) = (location.method.class(), location.method.class().module());
    let texts = [
        (&element::CLASS_NAME, Some(&class.binary_name()[..])),
        (&element::METHOD_NAME, Some(location.method.name())),
        (&element::FILE_NAME, location.method.source().file().and_then(|file| file.source_file())),
        (&element::MODULE_NAME, module.name().map(str::as_bytes)),
        (&element::MODULE_VERSION, module.version().map(str::as_bytes)),
    ];
    t.scoped(|t| {
        for (field, text) in texts {
            let text = text.map(|text| t.intern_modified_utf8(text)).transpose()?;
            element.get(t).set_handle(field, text);
        }
        let element = element.get(t);
        element.set_ref(&element::CLASS_OBJECT, Some(class.mirror(t)));
        element.set_ref(&element::LOADER_NAME, class.loader().object(t).and_then(|it| it.get(t).get_ref(&LOADER_NAME)));
        element.set(&element::LINE, location.line());
        Ok(())
    })
}

/// A `StackTraceElement[]`.
pub fn stack_trace_elements(t: &mut Thread, locations: &[Location]) -> JavaResult<Handle> {
    to_java::array(t, &element::CLASS, locations, |t, &location| {
        let element = to_java::object(t, &element::CLASS, &[])?;
        fill(t, element, location).map(|()| element)
    })
}
