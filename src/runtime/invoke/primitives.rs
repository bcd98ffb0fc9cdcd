//! `invokeBasic` and `linkTo*`: the methods of `MethodHandle` that exist for every descriptor.
//!
//! They cast nothing, so one method serves all descriptors that erase to the same `L`, `I`, `J`, `F` and `D`. It
//! mentions no class but `Object`, and is never unloaded.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_classfile::{AccessFlags, BasicType, descriptor};
use rustc_hash::FxHashMap;

use crate::{Class, Method};

const NAMES: [&[u8]; 6] =
    [b"invokeBasic", b"linkToStatic", b"linkToSpecial", b"linkToVirtual", b"linkToInterface", b"linkToNative"];

/// By name and erased descriptor. Never held across a safepoint.
type Table = FxHashMap<(&'static [u8], Vec<u8>), &'static Method>;
static METHODS: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

/// The primitive that a reference to `declared`, a signature-polymorphic method, means at `descriptor`. `None` for
/// the methods that the class library links instead.
pub fn primitive_method(declared: &'static Method, descriptor: &[u8]) -> Option<&'static Method> {
    let name = NAMES.into_iter().find(|&name| name == declared.name())?;
    let mut methods = METHODS.lock();
    let entry = methods.entry((name, erase(descriptor)));
    Some(*entry.or_insert_with_key(|(_, erased)| synthesize(declared.class(), name, erased, declared.is_static())))
}

fn synthesize(class: &'static Class, name: &'static [u8], descriptor: &[u8], is_static: bool) -> &'static Method {
    let mut flags = AccessFlags::NATIVE | AccessFlags::FINAL | AccessFlags::SYNTHETIC;
    flags.set(AccessFlags::STATIC, is_static);
    Method::synthetic(class, name, descriptor, flags.bits())
}

fn erase(descriptor: &[u8]) -> Vec<u8> {
    let erased = |part: &[u8]| match BasicType::of(part).kind().map(|kind| kind.basic_type()) {
        Some(BasicType::Reference) => b"Ljava/lang/Object;".to_vec(),
        other => vec![other.unwrap_or(BasicType::Void).letter()],
    };
    let parameters: Vec<u8> = descriptor::parameters(descriptor).flat_map(erased).collect();
    [b"(", &parameters[..], b")", &erased(descriptor::return_type(descriptor))].concat()
}

#[cfg(test)]
mod tests {
    use super::erase;

    #[test]
    fn descriptors_erase_to_stack_types() {
        assert_eq!(erase(b"(ZBJ[DLa/B;F)C"), b"(IIJLjava/lang/Object;Ljava/lang/Object;F)I");
        assert_eq!(erase(b"()V"), b"()V");
    }
}
