//! Native methods that an agent has wrapped: it renames one with a prefix, and gives the old name to a Java method.
//! The C function still goes by the old name.

use parking_lot::RwLock;
use rjvm_runtime::Method;

/// In the order in which they are applied.
static PREFIXES: RwLock<Vec<Vec<u8>>> = RwLock::new(Vec::new());

pub fn set_native_prefixes(prefixes: Vec<Vec<u8>>) {
    *PREFIXES.write() = prefixes;
}

/// The Java method that has the name which `native` had.
pub(super) fn wrapper_of(native: &Method) -> Option<&'static Method> {
    let name =
        PREFIXES.read().iter().rfold(native.name(), |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
    native.class().lookup_method(name, native.descriptor()).filter(|wrapper| !wrapper.is_native())
}

/// The native method whose name `wrapper` has taken.
pub(super) fn wrapped_by(wrapper: &'static Method) -> Option<&'static Method> {
    let wrapped = PREFIXES.read().iter().fold(wrapper, |method, prefix| {
        let inner = method.class().declared_method(&[prefix, method.name()].concat(), method.descriptor());
        inner.filter(|_| !method.is_native()).unwrap_or(method)
    });
    wrapped.is_native().then_some(wrapped)
}
