//! `MemberName`: a reference to a field or method, and what it resolved to.
//!
//! Resolution writes two hidden fields. `vmtarget` is the address of the `Method` or `Field`. `vmindex` is a field's
//! offset; for a method it is negative unless calls select by receiver.
//! Invariant: `clazz` is the target's class or a subclass of it, so a `MemberName` keeps its target loaded.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{ReferenceKind, VmAnnotations};

use super::primitives::primitive_method;
use super::types::descriptor_of;
use crate::execution::site_linking::check_call;
use crate::well_known::OBJECT;
use crate::{
    Class, Exception, Field, Handle, JavaResult, KnownField, Method, Obj, Ref, Thread, resolve_field, resolve_method,
    throw,
};

const MEMBER_NAME: &str = "java/lang/invoke/MemberName";
static CLAZZ: KnownField<Ref> = KnownField::new(MEMBER_NAME, "clazz");
static NAME: KnownField<Ref> = KnownField::new(MEMBER_NAME, "name");
static TYPE: KnownField<Ref> = KnownField::new(MEMBER_NAME, "type");
static FLAGS: KnownField<i32> = KnownField::new(MEMBER_NAME, "flags");
static VM_TARGET: KnownField<i64> = KnownField::new(MEMBER_NAME, "vmtarget");
static VM_INDEX: KnownField<i64> = KnownField::new(MEMBER_NAME, "vmindex");

// The bits of `flags` above the modifiers.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const KIND_SHIFT: u32 = 24;
const KIND_MASK: u8 = 0xF;

/// What a reference resolved to.
#[derive(Clone, Copy)]
pub enum Member {
    Field(&'static Field),
    Method(&'static Method),
}

/// A reference that is not resolved yet.
pub(super) struct Reference<'a> {
    pub kind: ReferenceKind,
    pub class: &'static Class,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

impl Reference<'_> {
    fn is_field(&self) -> bool {
        self.kind as u8 <= ReferenceKind::PutStatic as u8
    }

    fn exists(&self) -> bool {
        match self.is_field() {
            true => self.class.lookup_field(self.name, self.descriptor).is_some(),
            false => self.class.lookup_method(self.name, self.descriptor).is_some(),
        }
    }

    /// Resolves as the bytecode of `caller` would, but initializes no class. Access to fields is the library's to
    /// check.
    pub fn resolve(&self, t: &mut Thread, caller: Option<&'static Class>) -> JavaResult<Member> {
        use ReferenceKind::*;
        let Reference { kind, class, name, descriptor } = *self;
        class.link(t)?;
        if self.is_field() {
            return resolve_field(t, None, class, name, descriptor).map(Member::Field);
        }
        let names_interface = kind == InvokeInterface || kind != InvokeVirtual && class.is_interface();
        let method = resolve_method(t, caller, class, name, descriptor, names_interface)?;
        let instruction = match kind {
            InvokeStatic => InvokeKind::Static,
            InvokeVirtual => InvokeKind::Virtual,
            InvokeInterface => InvokeKind::Interface,
            _ => InvokeKind::Special,
        };
        check_call(instruction, method).map_err(|refusal| refusal.throw(t))?;
        Ok(Member::Method(match (kind, caller) {
            (InvokeSpecial, Some(caller)) => Class::special_target(t, caller, class, method)?,
            _ => method,
        }))
    }
}

/// What a resolved `MemberName` refers to.
pub fn target(member_name: Obj) -> Option<Member> {
    let address = member_name.get(&VM_TARGET) as usize;
    // SAFETY: only `fill` writes the field, with the kind that `flags` gives, and `clazz` keeps the target loaded.
    unsafe {
        match member_name.get(&FLAGS) & IS_FIELD {
            0 => (address as *const Method).as_ref().map(Member::Method),
            _ => (address as *const Field).as_ref().map(Member::Field),
        }
    }
}

/// The same, if that is a method.
#[inline]
pub(crate) fn target_method(member_name: Obj) -> Option<&'static Method> {
    if let Member::Method(method) = target(member_name)? { Some(method) } else { None }
}

/// The `vmindex` of a resolved `MemberName`.
pub fn index(member_name: Obj) -> i64 {
    member_name.get(&VM_INDEX)
}

/// Resolves a `MemberName` from its class, name and type. With `speculative`, a failure gives false and throws nothing.
pub fn resolve(
    t: &mut Thread,
    member_name: Handle,
    caller: Option<&'static Class>,
    speculative: bool,
) -> JavaResult<bool> {
    let object = member_name.get(t);
    if target(object).is_some() {
        return Ok(true);
    }
    let kind = ReferenceKind::from_u8((object.get(&FLAGS) >> KIND_SHIFT) as u8 & KIND_MASK);
    let (Some(kind), Some(class), Some(name), Some(type_object)) =
        (kind, object.get_ref(&CLAZZ), object.get_ref(&NAME), object.get_ref(&TYPE))
    else {
        throw!(t, IllegalArgumentException, "nothing to resolve");
    };
    let (class, name, descriptor) = (class.as_class(), name.string_modified_utf8(), descriptor_of(type_object));
    let class = if class.is_array() { OBJECT.load(t)? } else { class };
    let reference = Reference { kind, class, name: &name, descriptor: &descriptor };
    // The library probes for many forms that don't exist, and an exception for each would slow start-up.
    let is_hopeless = class.primitive().is_some() || name == b"<clinit>" || speculative && !reference.exists();
    let member = match (!is_hopeless).then(|| reference.resolve(t, caller)) {
        Some(Ok(Member::Method(method))) if method.is_signature_polymorphic() => {
            primitive_method(method, &descriptor).map(Member::Method)
        }
        Some(Ok(member)) => Some(member),
        Some(Err(_)) if speculative && t.pending_is(Exception::LinkageError) => t.take_pending().and(None),
        Some(Err(thrown)) => return Err(thrown),
        None => None,
    };
    match member {
        Some(member) => fill(t, member_name, member, kind, class),
        None if speculative => return Ok(false),
        None if reference.is_field() => throw!(t, NoSuchFieldError, "field resolution failed"),
        None => throw!(t, NoSuchMethodError, "method resolution failed"),
    }
    Ok(true)
}

/// Makes a `MemberName` refer to a member found by reflection. A signature-polymorphic method leaves it unresolved.
pub fn initialize(t: &mut Thread, member_name: Handle, member: Member) -> JavaResult<()> {
    let (kind, class) = match member {
        Member::Method(method) if method.is_signature_polymorphic() => return Ok(()),
        Member::Method(method) => (ReferenceKind::InvokeVirtual, method.class()),
        Member::Field(field) => (ReferenceKind::GetField, field.class()),
    };
    class.link(t)?;
    fill(t, member_name, member, kind, class);
    Ok(())
}

/// Gives a resolved `MemberName` the class, name and type that it lacks. The type is a descriptor.
pub fn expand(t: &mut Thread, member_name: Handle) -> JavaResult<()> {
    let (class, name, descriptor) = match target(member_name.get(t)) {
        Some(Member::Method(method)) => (method.class(), method.name(), method.descriptor()),
        Some(Member::Field(field)) => (field.class(), field.name(), field.descriptor()),
        None => throw!(t, InternalError, "nothing to expand"),
    };
    let values = [class.mirror(t).handle(), t.intern_modified_utf8(name)?, t.new_string_modified_utf8(descriptor)?];
    let object = member_name.get(t);
    for (field, value) in [&CLAZZ, &NAME, &TYPE].into_iter().zip(values) {
        if object.get_ref(field).is_none() {
            object.set_ref(field, Some(value.get(t)));
        }
    }
    Ok(())
}

/// Records that a reference of kind `asked` to a member of `named` resolved to `member`.
fn fill(t: &Thread, member_name: Handle, member: Member, asked: ReferenceKind, named: &'static Class) {
    let flag = |bit, condition| if condition { bit } else { 0 };
    let (class, kind, flags, target, index) = match member {
        Member::Field(field) => {
            let flags = i32::from(field.access_flags()) | IS_FIELD | flag(TRUSTED_FINAL, field.is_trusted_final());
            (field.class(), field_kind(field, asked), flags, std::ptr::from_ref(field) as i64, field.offset() as i64)
        }
        Member::Method(method) => {
            let (class, kind) = method_kind(method, asked, named);
            let flags = i32::from(method.access_flags())
                | if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD }
                | flag(CALLER_SENSITIVE, method.annotations().contains(VmAnnotations::CALLER_SENSITIVE));
            let selects = matches!(kind, ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface);
            (class, kind, flags, std::ptr::from_ref(method) as i64, if selects { 0 } else { -1 })
        }
    };
    let object = member_name.get(t);
    object.set_ref(&CLAZZ, Some(class.mirror(t)));
    object.set(&FLAGS, flags | (kind as i32) << KIND_SHIFT);
    object.set(&VM_INDEX, index);
    object.set(&VM_TARGET, target);
}

fn field_kind(field: &Field, asked: ReferenceKind) -> ReferenceKind {
    use ReferenceKind::*;
    match (matches!(asked, PutField | PutStatic), field.is_static()) {
        (false, false) => GetField,
        (false, true) => GetStatic,
        (true, false) => PutField,
        (true, true) => PutStatic,
    }
}

/// The cheapest kind of call that reaches `method`, and the class that the library expects with that kind.
fn method_kind(
    method: &'static Method,
    asked: ReferenceKind,
    named: &'static Class,
) -> (&'static Class, ReferenceKind) {
    use ReferenceKind::*;
    let holder = method.class();
    match asked {
        _ if method.is_static() => (holder, InvokeStatic),
        InvokeSpecial | NewInvokeSpecial => (holder, InvokeSpecial),
        _ if method.is_constructor() || method.can_be_statically_bound() => (holder, InvokeSpecial),
        _ if !holder.is_interface() => (holder, InvokeVirtual),
        _ if named.is_interface() => (holder, InvokeInterface),
        // A class that inherits the method from an interface.
        _ => (named, InvokeVirtual),
    }
}
