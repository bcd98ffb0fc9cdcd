//! What the verifier needs to know about other classes: assignability and protected access.

use super::Failure;
use super::types::{Named, Type};
use crate::{ClassFile, MemberInfo, MemberRef};

/// The VM's side of verification. Only classes and interfaces are asked about, never arrays.
pub trait Classes {
    /// A loaded class; equal values are the same class.
    type Class: Copy + PartialEq;
    type Error;

    /// Loads a class through the loader of the class being verified.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;
    fn file(&self, class: Self::Class) -> &ClassFile;
    fn super_class(&self, class: Self::Class) -> Option<Self::Class>;
    fn is_hidden(&self, class: Self::Class) -> bool;
    /// Whether the two are in one run-time package.
    fn same_package(&self, first: Self::Class, second: Self::Class) -> bool;
}

pub(super) type Verdict<C, T = ()> = Result<T, Failure<<C as Classes>::Error>>;

pub(super) struct Hierarchy<'a, C: Classes> {
    classes: &'a mut C,
    current: C::Class,
    pub this: Named<'a>,
}

impl<'a, C: Classes> Hierarchy<'a, C> {
    pub fn new(file: &'a ClassFile, current: C::Class, classes: &'a mut C) -> Self {
        let this = Named { is_hidden: classes.is_hidden(current), ..Named::class(file.name()) };
        Hierarchy { classes, current, this }
    }

    fn load(&mut self, named: Named) -> Verdict<C, C::Class> {
        if named == self.this { Ok(self.current) } else { self.classes.load(named.class).map_err(Failure::Loading) }
    }

    /// A class, then its superclasses.
    fn lineage(&self, class: C::Class) -> impl Iterator<Item = C::Class> {
        std::iter::successors(Some(class), |&class| self.classes.super_class(class))
    }

    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<C, bool> {
        match (from, to) {
            (Type::Named(from), Type::Named(to)) => self.is_subtype(from, to),
            (_, Type::Top) | (Type::Null, Type::Named(_)) => Ok(true),
            _ => Ok(from == to),
        }
    }

    /// Any class passes for any interface: `invokeinterface` checks at run time.
    pub fn is_subtype(&mut self, from: Named, to: Named) -> Verdict<C, bool> {
        if from == to || to == Named::OBJECT {
            return Ok(true);
        }
        if to.is_array() {
            return from.component().zip(to.component()).map_or(Ok(false), |(from, to)| self.is_subtype(from, to));
        }
        let target = self.load(to)?;
        let is_interface = self.classes.file(target).flags().is_interface();
        if from.is_array() {
            return Ok(is_interface && matches!(to.class, b"java/lang/Cloneable" | b"java/io/Serializable"));
        }
        if is_interface {
            return Ok(true);
        }
        let source = self.load(from)?;
        Ok(self.lineage(source).any(|class| class == target))
    }

    /// The rule of JVMS 4.10.1.8: a protected member that a superclass in another package declares may be used
    /// only on objects of the current class.
    pub fn may_access(&mut self, member: MemberRef, receiver: Type) -> Verdict<C, bool> {
        let this = Type::Named(self.this);
        let is_named = |&class: &C::Class| self.classes.file(class).name() == member.class;
        if receiver == this || !self.lineage(self.current).skip(1).any(|class| is_named(&class)) {
            return Ok(true);
        }
        let named = self.load(Named::class(member.class))?;
        if !self.lineage(self.current).any(|class| class == named) || !self.is_protected_elsewhere(named, member) {
            return Ok(true);
        }
        match receiver {
            Type::Named(array)
                if array.is_array() && member.class == Named::OBJECT.class && member.name == b"clone" =>
            {
                Ok(true)
            }
            // An `Object` would pass for the current class, were that an interface.
            Type::Named(Named::OBJECT) => Ok(false),
            _ => self.is_assignable(receiver, this),
        }
    }

    fn is_protected_elsewhere(&self, named: C::Class, member: MemberRef) -> bool {
        let declaration = self.lineage(named).find_map(|class| Some((class, find(self.classes.file(class), member)?)));
        declaration.is_some_and(|(holder, found)| {
            found.flags.is_protected() && !self.classes.same_package(self.current, holder)
        })
    }
}

/// The declaration in `file` that has the member's name and descriptor.
pub(super) fn find(file: &ClassFile, member: MemberRef) -> Option<MemberInfo> {
    let is_it = |info: &MemberInfo| info.name(file) == member.name && info.descriptor(file) == member.descriptor;
    if member.descriptor.starts_with(b"(") {
        file.methods().iter().map(|method| **method).find(is_it)
    } else {
        file.fields().iter().map(|field| **field).find(is_it)
    }
}
