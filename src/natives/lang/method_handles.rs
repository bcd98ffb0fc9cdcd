//! The natives of `MethodHandleNatives`.

use rjvm_classfile::{BasicType, mutf8};
use rjvm_runtime::invoke::member_name::{self, Member};
use rjvm_runtime::well_known::OBJECT;
use rjvm_runtime::{Arguments, Field, JavaResult, Thread, Value, invoke, throw};

use crate::builtin::required;
use crate::reflect::members::member_of;
use crate::to_java;

/// The lookup mode of `MethodHandles.publicLookup()`, whose lookup class is only a placeholder.
const UNCONDITIONAL: i32 = 0x20;

pub fn init(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let (name, reflected) = (required(t, arguments, 0)?, required(t, arguments, 1)?);
    member_name::initialize(t, name, member_of(reflected.get(t))).map(Into::into)
}

pub fn expand(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let name = required(t, arguments, 0)?;
    member_name::expand(t, name).map(Into::into)
}

pub fn resolve(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let name = required(t, arguments, 0)?;
    let caller = arguments.handle(1).filter(|_| arguments.int(2) != UNCONDITIONAL);
    let caller = caller.map(|caller| caller.get(t).as_class());
    Ok(member_name::resolve(t, name, caller, arguments.boolean(3))?.then_some(name).into())
}

fn field(t: &mut Thread, arguments: Arguments, is_static: bool) -> JavaResult<&'static Field> {
    match member_name::target(required(t, arguments, 0)?.get(t)) {
        Some(Member::Field(field)) if field.is_static() == is_static => Ok(field),
        _ => throw!(t, InternalError, "{}static field required", if is_static { "" } else { "non-" }),
    }
}

pub fn field_offset(t: &mut Thread, arguments: Arguments, is_static: bool) -> JavaResult<Value> {
    Ok((field(t, arguments, is_static)?.offset() as i64).into())
}

pub fn static_field_base(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    field(t, arguments, true).map(|field| to_java::mirror(t, field.class()).into())
}

/// For the library's assertions: the index, and a field's class or a method's own `MemberName`.
pub fn member_vm_info(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let name = required(t, arguments, 0)?;
    let target = match member_name::target(name.get(t)) {
        Some(Member::Field(field)) => to_java::mirror(t, field.class()),
        method => method.and(Some(name)),
    };
    let index = t.box_value(BasicType::Long, member_name::index(name.get(t)).into())?;
    let object = OBJECT.load(t)?;
    t.new_array_from(object, &[Some(index), target], |_, &part| Ok(part)).map(Into::into)
}

pub fn set_call_site_target(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let (site, target) = (required(t, arguments, 0)?, required(t, arguments, 1)?);
    invoke::set_call_site_target(t, site, target);
    Ok(Value::Void)
}

/// Bytecode links around these methods, so only reflection and JNI get here.
pub fn refuse_reflective_call(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let name = mutf8::to_string(arguments.method().name());
    throw!(t, UnsupportedOperationException, "MethodHandle.{name} cannot be invoked reflectively")
}
