//! The natives of `Object`.

use rjvm_runtime::{Arguments, Handle, JavaResult, Thread, Value};

use crate::export::Unused;
use crate::exports;

pub fn identity_hash(t: &Thread, object: Option<Handle>) -> i32 {
    object.map_or(0, |object| object.get(t).identity_hash())
}

/// An object becomes finalizable once the constructor of `Object` has completed (JLS 12.6.1).
pub fn construct(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    if arguments.this().class(t).has_finalizer() {
        t.register_finalizer(arguments.this())?;
    }
    Ok(Value::Void)
}

exports!(
    fn JVM_IHashCode(t: &mut Thread, object: Option<Handle>) -> JavaResult<i32> {
        Ok(identity_hash(t, object))
    }

    fn JVM_InternString(t: &mut Thread, string: Handle) -> JavaResult<Handle> {
        t.intern(string)
    }

    fn JVM_HoldsLock(t: &mut Thread, _class: Unused, object: Handle) -> JavaResult<bool> {
        Ok(t.holds_lock(object.get(t)))
    }
);
