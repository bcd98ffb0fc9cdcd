//! Descriptors as `Class` and `MethodType` objects, and back.

use rjvm_classfile::descriptor;

use crate::well_known::{CLASS, STRING};
use crate::{Class, Handle, JavaResult, KnownField, KnownMethod, Obj, Ref, Thread, check_class_access};

static RETURN_TYPE: KnownField<Ref> = KnownField::new("java/lang/invoke/MethodType", "rtype");
static PARAMETER_TYPES: KnownField<Ref> = KnownField::new("java/lang/invoke/MethodType", "ptypes");
static FIND_METHOD_TYPE: KnownMethod = KnownMethod::new(
    "java/lang/invoke/MethodHandleNatives",
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);

/// A `Class[]`. Something else must keep the classes loaded until it is filled.
pub fn class_array(t: &mut Thread, classes: &[&'static Class]) -> JavaResult<Handle> {
    let element = CLASS.load(t)?;
    t.new_array_from(element, classes, |t, class| Ok(Some(class.mirror(t).handle())))
}

/// The type that a field descriptor in `caller` names, which `caller` must have access to.
pub(super) fn accessible_type(t: &mut Thread, caller: &'static Class, descriptor: &[u8]) -> JavaResult<&'static Class> {
    let class = caller.loader().load_type(t, descriptor)?;
    check_class_access(t, caller, class).map(|()| class)
}

/// A method descriptor, with the classes that it names.
pub(super) struct Signature {
    pub descriptor: &'static [u8],
    pub parameters: Vec<&'static Class>,
    pub result: &'static Class,
}

impl Signature {
    /// Resolves a descriptor in `caller`.
    pub fn resolve(t: &mut Thread, caller: &'static Class, descriptor: &'static [u8]) -> JavaResult<Signature> {
        let parameters = descriptor::parameters(descriptor).map(|parameter| accessible_type(t, caller, parameter));
        let parameters = parameters.collect::<JavaResult<_>>()?;
        Ok(Signature {
            descriptor,
            parameters,
            result: accessible_type(t, caller, descriptor::return_type(descriptor))?,
        })
    }
}

/// The `MethodType` for a method descriptor in `caller`, or the `Class` for a field descriptor.
pub(super) fn type_object(t: &mut Thread, caller: &'static Class, descriptor: &'static [u8]) -> JavaResult<Handle> {
    if !descriptor.starts_with(b"(") {
        return Ok(accessible_type(t, caller, descriptor)?.mirror(t).handle());
    }
    let Signature { parameters, result, .. } = Signature::resolve(t, caller, descriptor)?;
    let (result, parameters) = (result.mirror(t).handle(), class_array(t, &parameters)?);
    let method_type = FIND_METHOD_TYPE.call(t, &[result.into(), parameters.into()])?;
    Ok(method_type.object().expect("findMethodHandleType never returns null"))
}

/// The descriptor that a `MethodType`, a `Class` or a descriptor `String` stands for.
pub(super) fn descriptor_of(type_object: Obj) -> Vec<u8> {
    if CLASS.is(type_object.class()) {
        return type_object.as_class().descriptor();
    }
    if STRING.is(type_object.class()) {
        return type_object.string_modified_utf8();
    }
    let (parameters, result) = method_type_classes(type_object);
    let parameters: Vec<u8> = parameters.flat_map(Class::descriptor).collect();
    [b"(", &parameters[..], b")", &result.descriptor()].concat()
}

/// The parameter types and the result type of a `MethodType`.
pub fn method_type_classes(method_type: Obj<'_>) -> (impl Iterator<Item = &'static Class>, &'static Class) {
    let class = |mirror: Option<Obj>| mirror.expect("a MethodType holds no null").as_class();
    let parameters = method_type.get_ref(&PARAMETER_TYPES).expect("a MethodType has parameters");
    (parameters.object_elements().map(class), class(method_type.get_ref(&RETURN_TYPE)))
}
