//! The natives of `Object`.

use rjvm_runtime::well_known::CLONEABLE;
use rjvm_runtime::{Arguments, Handle, JavaResult, KnownClass, Thread, Value, throw};

use crate::export::Unused;
use crate::exports;

static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");

pub fn identity_hash(t: &Thread, object: Option<Handle>) -> i32 {
    object.map_or(0, |object| object.get(t).identity_hash())
}

pub fn clone(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let class = arguments.this().class(t);
    // The collector must never meet a reference that it did not see constructed.
    if !class.is_array() && (!class.is_subtype_of(CLONEABLE.load(t)?) || class.is_subtype_of(REFERENCE.load(t)?)) {
        throw!(t, CloneNotSupportedException, "{class}");
    }
    t.clone_object(arguments.this()).map(Into::into)
}

/// An object becomes finalizable once the constructor of `Object` has completed (JLS 12.6.1).
pub fn construct(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    if arguments.this().class(t).has_finalizer() {
        t.register_finalizer(arguments.this())?;
    }
    Ok(Value::Void)
}

pub fn wait(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let millis = arguments.long(1);
    if millis < 0 {
        throw!(t, IllegalArgumentException, "timeout value is negative");
    }
    t.wait_or_unmount(arguments.this(), millis).map(Into::into)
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
