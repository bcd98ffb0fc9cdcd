//! The constants and call sites that the class library resolves.
//!
//! What a site links to is kept by the site's class, and lives as long as it does.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::descriptor::{external_parameters, external_type, return_type};
use rjvm_classfile::{BasicType, Constant, DynamicRef, MemberRef, ReferenceKind, mutf8};

use super::bootstraps;
use super::member_name::{self, Member, Reference};
use super::primitives::primitive_method;
use super::types::type_object;
use crate::well_known::OBJECT;
use crate::{Class, ConstantSlot, Exception, Handle, JavaResult, KnownMethod, Method, Thread, Thrown, Value, throw};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";
static LINK_HANDLE_CONSTANT: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_DYNAMIC_CONSTANT: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkDynamicConstant",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
);
static LINK_CALL_SITE: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkCallSite",
    "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)\
     Ljava/lang/invoke/MemberName;",
);
static LINK_METHOD: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
     Ljava/lang/invoke/MemberName;",
);

/// A site calls `method` with its own arguments, followed by the appendix if there is one.
#[derive(Clone, Copy)]
pub struct LinkedCall {
    pub method: &'static Method,
    pub appendix: Option<ConstantSlot>,
}

/// Resolves a `MethodType`, `MethodHandle` or `Dynamic` constant. A primitive is boxed.
pub fn resolve_constant(t: &mut Thread, class: &'static Class, index: u16) -> JavaResult<ConstantSlot> {
    class.resolve_slot(t, index, |t| match constant(class, index) {
        Constant::MethodType(descriptor) => type_object(t, class, descriptor).map(Some),
        Constant::MethodHandle { kind, member_index } => method_handle(t, class, index, kind, member_index),
        Constant::Dynamic(dynamic) => {
            bootstrap(t, class, dynamic, |t, arguments| LINK_DYNAMIC_CONSTANT.call(t, arguments).map(Value::object))
        }
        other => unreachable!("{other:?} is resolved without the class library"),
    })
}

/// Links one `invokedynamic` instruction. Each call runs the bootstrap method again.
pub fn link_call_site(t: &mut Thread, class: &'static Class, index: u16) -> JavaResult<LinkedCall> {
    let Constant::InvokeDynamic(site) = constant(class, index) else { unreachable!("verified to be a call site") };
    t.scoped(|t| match bootstraps::link(t, class, site).map_err(|thrown| as_error(t, thrown))? {
        Some(call) => Ok(call),
        None => bootstrap(t, class, site, |t, arguments| link(t, class, &LINK_CALL_SITE, arguments)),
    })
}

/// Links a reference to a signature-polymorphic method.
pub fn link_polymorphic(t: &mut Thread, class: &'static Class, index: u16) -> JavaResult<LinkedCall> {
    let (_, declared) = class.resolve_method(t, index, InvokeKind::Virtual)?;
    let MemberRef { name, descriptor, .. } = member_ref(class, index);
    if let Some(method) = primitive_method(declared, descriptor) {
        return Ok(LinkedCall { method, appendix: None });
    }
    t.scoped(|t| {
        let (name, method_type) = (t.intern_modified_utf8(name)?, type_object(t, class, descriptor)?);
        let arguments = member_arguments(t, class, ReferenceKind::InvokeVirtual, declared.class(), name, method_type);
        link(t, class, &LINK_METHOD, &arguments)
    })
}

fn constant(class: &'static Class, index: u16) -> Constant<'static> {
    class.file().and_then(|file| file.constant(index)).expect("format checks vouch for the index")
}

fn member_ref(class: &'static Class, index: u16) -> MemberRef<'static> {
    class.file().and_then(|file| file.member_ref(index)).expect("format checks vouch for the index")
}

fn member_arguments(
    t: &Thread,
    caller: &Class,
    kind: ReferenceKind,
    holder: &Class,
    name: Handle,
    of_type: Handle,
) -> [Value; 5] {
    let mirror = |class: &Class| class.mirror(t).handle().into();
    [mirror(caller), (kind as i32).into(), mirror(holder), name.into(), of_type.into()]
}

/// Makes an upcall that returns a `MemberName`, and leaves the appendix in an array after its `arguments`.
fn link(t: &mut Thread, class: &'static Class, upcall: &KnownMethod, arguments: &[Value]) -> JavaResult<LinkedCall> {
    let object = OBJECT.load(t)?;
    let appendix = t.new_object_array(object, 1)?;
    let linker = upcall.call(t, &[arguments, &[appendix.into()]].concat())?.object();
    let Some(method) = linker.and_then(|linker| member_name::target_method(linker.get(t))) else {
        throw!(t, LinkageError, "bad value from MethodHandleNatives");
    };
    if !method.class().is_permanent() {
        let holder = method.class().mirror(t).handle();
        class.keep(t, holder)?;
    }
    let appendix = appendix.get(t).element(0).map(|appendix| appendix.handle());
    Ok(LinkedCall { method, appendix: appendix.map(|appendix| class.keep(t, appendix)).transpose()? })
}

/// The class that a `MethodHandle` constant names, and its member.
pub(super) fn handle_target(
    t: &mut Thread,
    caller: &'static Class,
    index: u16,
    kind: ReferenceKind,
    member_index: u16,
) -> JavaResult<(&'static Class, Member)> {
    let MemberRef { class_index, name, descriptor, is_interface, .. } = member_ref(caller, member_index);
    let class = caller.resolve_class(t, class_index)?;
    if descriptor.starts_with(b"(") && is_interface != class.is_interface() {
        let tag = |is_interface| if is_interface { "CONSTANT_InterfaceMethodRef" } else { "CONSTANT_MethodRef" };
        let (is, should_be, class) = (tag(is_interface), tag(!is_interface), mutf8::to_string(class.name()));
        let (result, parameters) = (external_type(return_type(descriptor)), external_parameters(descriptor));
        let method = format!("{result} {}({parameters})", mutf8::to_string(name));
        throw!(
            t,
            IncompatibleClassChangeError,
            "Inconsistent constant pool data in classfile for class {class}. Method '{method}' at index {index} is \
             {is} and should be {should_be}"
        );
    }
    Ok((class, Reference { kind, class, name, descriptor }.resolve(t, Some(caller))?))
}

fn method_handle(
    t: &mut Thread,
    caller: &'static Class,
    index: u16,
    kind: ReferenceKind,
    member_index: u16,
) -> JavaResult<Option<Handle>> {
    // The library resolves the member again, but would report a failure as a reflective one.
    let (class, _) = handle_target(t, caller, index, kind, member_index)?;
    let MemberRef { name, descriptor, .. } = member_ref(caller, member_index);
    let (name, of_type) = (t.intern_modified_utf8(name)?, type_object(t, caller, descriptor)?);
    let arguments = member_arguments(t, caller, kind, class, name, of_type);
    LINK_HANDLE_CONSTANT.call(t, &arguments).map(Value::object)
}

/// Resolves what a bootstrap method needs, and gives it to `upcall`. What either throws becomes an `Error`.
fn bootstrap<R>(
    t: &mut Thread,
    class: &'static Class,
    dynamic: DynamicRef<'static>,
    upcall: impl FnOnce(&mut Thread, &[Value]) -> JavaResult<R>,
) -> JavaResult<R> {
    // A constant can be its own argument, and then recurs with no Java frame in between.
    t.check_stack()?;
    let specifier = class.file().and_then(|file| file.bootstrap_method(dynamic.bootstrap_index));
    let specifier = specifier.expect("format checks vouch for the index");
    let run = |t: &mut Thread| {
        let method = loadable(t, class, specifier.method_index)?;
        let (name, of_type) = (t.intern_modified_utf8(dynamic.name)?, type_object(t, class, dynamic.descriptor)?);
        let arguments = static_arguments(t, class, &specifier.arguments.collect::<Vec<_>>())?;
        let caller = class.mirror(t).handle();
        upcall(t, &[caller.into(), method.into(), name.into(), of_type.into(), arguments.into()])
    };
    run(t).map_err(|thrown| as_error(t, thrown))
}

fn as_error(t: &mut Thread, thrown: Thrown) -> Thrown {
    let cause = (!t.pending_is(Exception::Error)).then(|| t.take_pending()).flatten();
    cause.map_or(thrown, |cause| t.throw_caused(Exception::BootstrapMethodError, None, cause))
}

/// Null for no argument, a lone argument as it is where that is unambiguous, and otherwise an `Object[]`.
fn static_arguments(t: &mut Thread, class: &'static Class, indices: &[u16]) -> JavaResult<Option<Handle>> {
    if indices.is_empty() {
        return Ok(None);
    }
    let object = OBJECT.load(t)?;
    let array = t.new_array_from(object, indices, |t, &index| loadable(t, class, index))?;
    let lone = array.get(t).element(0).filter(|first| indices.len() == 1 && !first.class().is_array());
    Ok(Some(lone.map_or(array, |argument| argument.handle())))
}

/// What `ldc` would push, boxed.
fn loadable(t: &mut Thread, class: &'static Class, index: u16) -> JavaResult<Option<Handle>> {
    let slot = match constant(class, index) {
        Constant::Integer(value) => return t.box_value(BasicType::Int, value.into()).map(Some),
        Constant::Long(value) => return t.box_value(BasicType::Long, value.into()).map(Some),
        Constant::Float(value) => return t.box_value(BasicType::Float, value.into()).map(Some),
        Constant::Double(value) => return t.box_value(BasicType::Double, value.into()).map(Some),
        Constant::Class(_) => return Ok(Some(class.resolve_class(t, index)?.mirror(t).handle())),
        Constant::String(_) => class.resolve_string(t, index)?,
        _ => resolve_constant(t, class, index)?,
    };
    Ok(slot.get(t).map(|value| value.handle()))
}
