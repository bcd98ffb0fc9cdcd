//! Resolving symbolic references (JVMS 5.4.3). Each constant-pool entry has one outcome, which all threads agree on.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{AccessFlags, ClassFile, MemberRef, Tag, descriptor, mutf8};

use super::access::{can_access_member, explain_member_denial};
use super::loader_agreement::{constrain_call, constrain_field_use};
use super::{RememberedError, check_class_access};
use crate::{Class, ConstantSlot, Exception, Field, Handle, JavaResult, Method, Thread, throw};

impl Class {
    fn pool(&self) -> &ClassFile {
        self.file().expect("only a declared class has a constant pool")
    }

    fn outcome(&self, index: u32) -> &AtomicUsize {
        let entries = || (0..self.pool().pool_size()).map(|_| AtomicUsize::new(0)).collect();
        &self.lazy().resolved.get_or_init(entries)[index as usize]
    }

    /// The nonzero result of the first `resolve` of this entry to finish, or again its `LinkageError`.
    #[inline]
    pub fn resolve_once(
        &self,
        t: &mut Thread,
        index: u32,
        resolve: impl FnOnce(&mut Thread) -> JavaResult<usize>,
    ) -> JavaResult<usize> {
        match self.outcome(index).load(Ordering::Acquire) {
            0 => t.scoped(|t| {
                self.repeat_failure(t, index)?;
                let result = resolve(t);
                self.settle(t, index, result)
            }),
            resolved => Ok(resolved),
        }
    }

    fn repeat_failure(&self, t: &mut Thread, index: u32) -> JavaResult<()> {
        let failure = self.lazy().failures.lock().get(&index).cloned();
        failure.map_or(Ok(()), |failure| Err(failure.throw(t)))
    }

    fn settle(&self, t: &mut Thread, index: u32, result: JavaResult<usize>) -> JavaResult<usize> {
        let ours = match result {
            Ok(resolved) => Ok(resolved),
            Err(_) if t.pending_is(Exception::LinkageError) => {
                let error = t.take_pending().expect("an exception is pending");
                Err((error, RememberedError::capture(t, self, error)?))
            }
            Err(thrown) => return Err(thrown),
        };
        let mut failures = self.lazy().failures.lock();
        let earlier = (self.outcome(index).load(Ordering::Acquire), failures.get(&index).cloned());
        match (earlier, ours) {
            ((0, None), Ok(resolved)) => {
                self.outcome(index).store(resolved, Ordering::Release);
                Ok(resolved)
            }
            ((0, None), Err((error, remembered))) => {
                failures.insert(index, Arc::new(remembered));
                Err(t.throw_object(error))
            }
            ((0, Some(failure)), _) => {
                drop(failures);
                Err(failure.throw(t))
            }
            ((resolved, _), _) => Ok(resolved),
        }
    }

    /// Resolves an entry to metadata, which the class's loader keeps alive.
    fn resolve_to<T>(
        &self,
        t: &mut Thread,
        index: u16,
        resolve: impl FnOnce(&mut Thread) -> JavaResult<&'static T>,
    ) -> JavaResult<&'static T> {
        let address =
            self.resolve_once(t, index.into(), |t| resolve(t).map(|it| ptr::from_ref(it).expose_provenance()))?;
        // SAFETY: an entry's tag, which every caller has checked, decides the type that it resolves to.
        Ok(unsafe { &*ptr::with_exposed_provenance(address) })
    }

    /// Resolves an entry to an object or to null.
    pub fn resolve_slot(
        &self,
        t: &mut Thread,
        index: u16,
        resolve: impl FnOnce(&mut Thread) -> JavaResult<Option<Handle>>,
    ) -> JavaResult<ConstantSlot> {
        let keep = |t: &mut Thread| resolve(t).and_then(|object| self.keep(t, object)).map(ConstantSlot::address);
        // SAFETY: as in `resolve_to`.
        self.resolve_once(t, index.into(), keep).map(|address| unsafe { ConstantSlot::from_address(address) })
    }

    /// What an entry with one of these tags has resolved to, if it has.
    fn resolved<T>(&self, index: u16, tags: &[Tag]) -> Option<&'static T> {
        self.pool().tag(index).filter(|tag| tags.contains(tag))?;
        // SAFETY: as in `resolve_to`.
        unsafe { ptr::with_exposed_provenance::<T>(self.outcome(index.into()).load(Ordering::Acquire)).as_ref() }
    }

    pub fn resolved_class(&self, index: u16) -> Option<&'static Class> {
        self.resolved(index, &[Tag::Class])
    }

    pub fn resolved_field(&self, index: u16) -> Option<&'static Field> {
        self.resolved(index, &[Tag::FieldRef])
    }

    pub fn resolved_method(&self, index: u16) -> Option<(&'static Class, &'static Method)> {
        let method = self.resolved(index, &[Tag::MethodRef, Tag::InterfaceMethodRef])?;
        Some((self.resolved_class(self.pool().member_ref(index)?.class_index)?, method))
    }

    pub fn resolve_class(&self, t: &mut Thread, index: u16) -> JavaResult<&'static Class> {
        let name = self.entry(t, index, ClassFile::class_name)?;
        self.resolve_to(t, index, |t| {
            if index == self.pool().this_index() {
                return Ok(self.original());
            }
            let class = self.loader().load(t, name)?;
            check_class_access(t, self, class).map(|()| class)
        })
    }

    pub fn resolve_field(&self, t: &mut Thread, index: u16) -> JavaResult<&'static Field> {
        let (class, member) = self.member(t, index, true)?;
        self.resolve_to(t, index, |t| resolve_field(t, Some(self), class, member.name, member.descriptor))
    }

    /// The class that the entry names, and the method. The kind of call only picks the words of an error.
    pub fn resolve_method(
        &self,
        t: &mut Thread,
        index: u16,
        kind: InvokeKind,
    ) -> JavaResult<(&'static Class, &'static Method)> {
        let (class, MemberRef { name, descriptor, is_interface, .. }) = self.member(t, index, false)?;
        if class.is_interface() != is_interface && matches!(kind, InvokeKind::Static | InvokeKind::Special) {
            let method = descriptor::external_method(class.name(), name, descriptor);
            let tag = if is_interface { "Methodref" } else { "InterfaceMethodref" };
            throw!(t, IncompatibleClassChangeError, "Method '{method}' must be {tag} constant");
        }
        let resolve = |t: &mut Thread| resolve_method(t, Some(self), class, name, descriptor, is_interface);
        Ok((class, self.resolve_to(t, index, resolve)?))
    }

    pub fn resolve_string(&self, t: &mut Thread, index: u16) -> JavaResult<ConstantSlot> {
        let text = self.entry(t, index, ClassFile::string)?;
        self.resolve_slot(t, index, |t| t.intern_modified_utf8(text).map(Some))
    }

    fn member(&self, t: &mut Thread, index: u16, is_field: bool) -> JavaResult<(&'static Class, MemberRef<'_>)> {
        let of_kind = |member: &MemberRef<'_>| member.descriptor.starts_with(b"(") != is_field;
        let member = self.entry(t, index, |file, index| file.member_ref(index).filter(of_kind))?;
        Ok((self.resolve_class(t, member.class_index)?, member))
    }

    /// Only a class that was not verified can have an entry of the wrong kind.
    fn entry<'a, T>(
        &'a self,
        t: &mut Thread,
        index: u16,
        read: impl FnOnce(&'a ClassFile, u16) -> Option<T>,
    ) -> JavaResult<T> {
        let Some(entry) = read(self.pool(), index) else {
            throw!(t, ClassFormatError, "Invalid constant pool index {index} in class file {self}")
        };
        Ok(entry)
    }
}

fn visibility(flags: AccessFlags) -> &'static str {
    match (flags.is_protected(), flags.is_private()) {
        (true, _) => "protected ",
        (_, true) => "private ",
        _ => "",
    }
}

/// Finds a field. With a `caller`, checks its access and imposes loader constraints.
pub fn resolve_field(
    t: &mut Thread,
    caller: Option<&Class>,
    class: &'static Class,
    name: &[u8],
    descriptor: &[u8],
) -> JavaResult<&'static Field> {
    let Some(field) = class.lookup_field(name, descriptor) else {
        let (kind, name) = (descriptor::external_type(descriptor), mutf8::to_string(name));
        throw!(t, NoSuchFieldError, "Class {class} does not have member field '{kind} {name}'")
    };
    let Some(caller) = caller.map(Class::original) else { return Ok(field) };
    let holder = field.class();
    if !can_access_member(t, caller, class, holder, field.flags())? {
        let (visibility, reason) = (visibility(field.flags()), explain_member_denial(caller, holder, field.flags()));
        throw!(t, IllegalAccessError, "class {caller} tried to access {visibility}field {field} {reason}");
    }
    constrain_field_use(t, caller, field).map(|()| field)
}

/// Finds a method. With a `caller`, checks its access and imposes loader constraints.
pub fn resolve_method(
    t: &mut Thread,
    caller: Option<&Class>,
    class: &'static Class,
    name: &[u8],
    descriptor: &[u8],
    is_interface_ref: bool,
) -> JavaResult<&'static Method> {
    match (class.is_interface(), is_interface_ref) {
        (true, false) => throw!(t, IncompatibleClassChangeError, "Found interface {class}, but class was expected"),
        (false, true) => throw!(t, IncompatibleClassChangeError, "Found class {class}, but interface was expected"),
        _ => {}
    }
    let Some(method) = class.lookup_method(name, descriptor) else {
        throw!(t, NoSuchMethodError, "'{}'", descriptor::external_method(class.name(), name, descriptor))
    };
    if method.is_constructor() && method.class() != class {
        let parameters = descriptor::external_parameters(descriptor);
        throw!(t, NoSuchMethodError, "{class}: method 'void <init>({parameters})' not found");
    }
    let Some(caller) = caller.map(Class::original) else { return Ok(method) };
    let holder = method.class();
    let is_array_clone = class.is_array() && name == b"clone";
    if !is_array_clone && !can_access_member(t, caller, class, holder, method.flags())? {
        let adjective = if method.is_abstract() { "abstract " } else { "" };
        let (visibility, reason) = (visibility(method.flags()), explain_member_denial(caller, holder, method.flags()));
        throw!(
            t,
            IllegalAccessError,
            "class {caller} tried to access {adjective}{visibility}method '{method}' {reason}"
        );
    }
    constrain_call(t, caller, method).map(|()| method)
}
