//! The VM's half of `java.lang.invoke`.
//!
//! The class library generates every adapter as bytecode. The VM only (1) turns constants into objects and call sites
//! into plain static calls, by upcalls to `MethodHandleNatives`, (2) resolves a `MemberName` as bytecode would resolve
//! the same reference, and (3) supplies the primitives `invokeBasic` and `linkTo*`, which jump to a `MemberName`'s
//! target.
//! The exception is the call sites that `javac` emits, for which the VM has [`bootstraps`] of its own.
//! Deliberately absent: a cache of call sites. Whoever executes a site remembers its [`LinkedCall`].

mod bootstraps;
mod linkage;
pub mod member_name;
mod primitives;
mod types;

use std::sync::atomic::{Ordering, fence};

pub use linkage::{LinkedCall, link_call_site, link_polymorphic, resolve_constant};
pub use primitives::primitive_method;
pub use types::{class_array, method_type_classes};

use crate::{Handle, KnownField, Method, Obj, Ref, Thread, vm};

static FORM: KnownField<Ref> = KnownField::new("java/lang/invoke/MethodHandle", "form");
static FORM_ENTRY: KnownField<Ref> = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");
static CALL_SITE_TARGET: KnownField<Ref> = KnownField::new("java/lang/invoke/CallSite", "target");

/// The method that `invokeBasic` on a method handle goes to, once the handle's form has one.
#[inline]
pub fn entry_of(method_handle: Obj<'_>) -> Option<&'static Method> {
    member_name::target_method(method_handle.get_ref(&FORM)?.get_ref(&FORM_ENTRY)?)
}

/// The only way by which a call site's target changes after its construction. The store is volatile.
pub fn set_call_site_target(t: &mut Thread, site: Handle, target: Handle) {
    fence(Ordering::Release);
    site.get(t).set_ref(&CALL_SITE_TARGET, Some(target.get(t)));
    fence(Ordering::SeqCst);
    vm().execution.optimizer.call_site_changed(t, site);
}

pub fn call_site_target(site: Obj<'_>) -> Option<Obj<'_>> {
    site.get_ref(&CALL_SITE_TARGET)
}
