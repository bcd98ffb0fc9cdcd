//! Reflective calls made by the VM. The library needs them until method handles work, for what handles can't call,
//! and for the [chores](super::accessors) that are not worth a handle.

use rjvm_classfile::BasicType;
use rjvm_runtime::{Exception, Handle, JavaResult, KnownMethod, Method, Thread, Thrown, Value, throw};

use super::accessors::is_library_chore;
use super::members::{method_of, parameter_types};
use crate::exports;

static INVOCATION_TARGET: KnownMethod =
    KnownMethod::new("java/lang/reflect/InvocationTargetException", "<init>", "(Ljava/lang/Throwable;)V");

/// A primitive as type `to`, if that is its own type or a widening of it (JLS 5.1.2).
pub fn widen(from: BasicType, value: Value, to: BasicType) -> Option<Value> {
    use BasicType::*;
    from.widens_to(to).then(|| match (value, to) {
        (Value::Int(value), Long) => i64::from(value).into(),
        (Value::Int(value), Float) => (value as f32).into(),
        (Value::Int(value), Double) => f64::from(value).into(),
        (Value::Long(value), Float) => (value as f32).into(),
        (Value::Long(value), Double) => (value as f64).into(),
        (Value::Float(value), Double) => f64::from(value).into(),
        _ => value,
    })
}

pub fn type_mismatch(t: &mut Thread) -> Thrown {
    t.throw(Exception::IllegalArgumentException, "argument type mismatch")
}

/// The value in a box, widened to the primitive type `to`.
pub fn unbox_as(t: &mut Thread, boxed: Option<Handle>, to: BasicType) -> JavaResult<Value> {
    let Some(boxed) = boxed else { throw!(t, IllegalArgumentException) };
    boxed.get(t).unbox().and_then(|(from, value)| widen(from, value, to)).ok_or_else(|| type_mismatch(t))
}

pub fn boxed(t: &mut Thread, kind: BasicType, value: Value) -> JavaResult<Option<Handle>> {
    match value {
        Value::Void => Ok(None),
        Value::Ref(object) => Ok(object),
        _ => t.box_value(kind, value).map(Some),
    }
}

/// Checks and unboxes the arguments, calls exactly `method`, and wraps what it throws.
fn call(
    t: &mut Thread,
    method: &'static Method,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> JavaResult<Value> {
    let types = parameter_types(t, method)?;
    let count = arguments.map_or(0, |arguments| arguments.get(t).length());
    if count != types.len() {
        // On HotSpot a chore goes through a method handle, whose accessor says more.
        let counts = if is_library_chore(method) { format!(": {count} expected: 0") } else { String::new() };
        throw!(t, IllegalArgumentException, "wrong number of arguments{counts}");
    }
    let mut values: Vec<Value> = receiver.map(Value::from).into_iter().collect();
    for (index, class) in types.into_iter().enumerate() {
        let argument = arguments.and_then(|arguments| Some(arguments.get(t).element(index)?.handle()));
        values.push(match class.primitive() {
            Some(kind) => unbox_as(t, argument, kind)?,
            None if argument.is_none_or(|argument| argument.get(t).is_instance_of(class)) => argument.into(),
            None => return Err(type_mismatch(t)),
        });
    }
    t.call(method, &values).map_err(|_| wrap_pending(t))
}

fn wrap_pending(t: &mut Thread) -> Thrown {
    let cause = t.take_pending();
    INVOCATION_TARGET.construct(t, &[cause.into()]).map_or_else(|thrown| thrown, |wrapper| t.throw_object(wrapper))
}

exports!(
    fn JVM_InvokeMethod(
        t: &mut Thread,
        method: Handle,
        receiver: Option<Handle>,
        arguments: Option<Handle>,
    ) -> JavaResult<Option<Handle>> {
        let declared = method_of(method.get(t));
        declared.class().initialize(t)?;
        let result = match receiver.map(|receiver| receiver.class(t)) {
            _ if declared.is_static() => call(t, declared, None, arguments),
            None => throw!(t, NullPointerException),
            Some(class) if class.is_subtype_of(declared.class()) => {
                let selected = class.select(t, declared).map_err(|_| wrap_pending(t))?;
                call(t, selected, receiver, arguments)
            }
            Some(_) => throw!(t, IllegalArgumentException, "object is not an instance of declaring class"),
        }?;
        boxed(t, declared.return_type(), result)
    }

    fn JVM_NewInstanceFromConstructor(
        t: &mut Thread,
        constructor: Handle,
        arguments: Option<Handle>,
    ) -> JavaResult<Handle> {
        let constructor = method_of(constructor.get(t));
        let object = t.instantiate(constructor.class())?;
        call(t, constructor, Some(object), arguments).and(Ok(object))
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_nineteen_widenings_of_the_language_are_allowed() {
        let sample = |kind: BasicType| match kind {
            BasicType::Long => Value::Long(1),
            BasicType::Float => Value::Float(1.0),
            BasicType::Double => Value::Double(1.0),
            _ => Value::Int(1),
        };
        let targets = |from: BasicType| {
            let wider =
                BasicType::PRIMITIVES.into_iter().filter(|&to| to != from && widen(from, sample(from), to).is_some());
            wider.map(|to| char::from(to.letter())).collect::<String>()
        };
        assert_eq!(BasicType::PRIMITIVES.map(targets), ["", "FDIJ", "D", "", "FDSIJ", "FDIJ", "FDJ", "FD"]);
    }
}
