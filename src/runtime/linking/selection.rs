//! Choosing the method that a call runs (JVMS 5.4.6, and `invokespecial`). Itables are filled here, on first use.

use std::ptr;
use std::sync::atomic::Ordering;

use rjvm_classfile::{descriptor, mutf8};

use crate::{Class, Exception, JavaResult, Method, Thread, Thrown, throw};

enum Failure {
    NotImplemented,
    NotPublic,
    /// With the abstract method that was selected, if there is one.
    Abstract(Option<&'static Method>),
    Ambiguous(Vec<&'static Method>),
}

fn concrete(method: &'static Method) -> Result<&'static Method, Failure> {
    if method.is_abstract() { Err(Failure::Abstract(Some(method))) } else { Ok(method) }
}

impl Class {
    /// The method that a virtual or interface call of `resolved` runs on an instance of this class.
    pub fn select(&self, t: &mut Thread, resolved: &'static Method) -> JavaResult<&'static Method> {
        self.selection(resolved).map_err(|failure| self.throw_failure(t, resolved, failure))
    }

    /// Like [`select`](Self::select), but `None` where the call would throw.
    pub fn try_select(&self, resolved: &'static Method) -> Option<&'static Method> {
        self.selection(resolved).ok()
    }

    fn selection(&self, resolved: &'static Method) -> Result<&'static Method, Failure> {
        let (holder, index) = (resolved.class(), resolved.header.vtable_index as usize);
        if !self.is_subtype_of(holder) {
            return Err(Failure::NotImplemented);
        }
        if resolved.can_be_statically_bound() || self.is_interface() && !holder.is_interface() {
            return concrete(resolved);
        }
        if !holder.is_interface() {
            return concrete(self.vtable()[index]);
        }
        let entry = self.header.itable.entry(holder.address(), index);
        if let Some(known) = entry.map(|entry| entry.load(Ordering::Acquire)).filter(|known| !known.is_null()) {
            // SAFETY: the entry was filled below, with a method of this class or of a supertype.
            return Ok(unsafe { Method::from_header(known) });
        }
        let selected = match self.inherited(resolved, Method::is_virtual) {
            Some(method) if !method.flags().is_public() => return Err(Failure::NotPublic),
            Some(method) => concrete(method)?,
            None => self.default_method(resolved)?,
        };
        entry.inspect(|entry| entry.store(ptr::from_ref(&selected.header).cast_mut(), Ordering::Release));
        Ok(selected)
    }

    /// The nearest eligible method of this class or a superclass with the name and descriptor of `like`.
    pub(super) fn inherited(&self, like: &Method, is_eligible: impl Fn(&Method) -> bool) -> Option<&'static Method> {
        self.ancestry()
            .filter_map(|class| class.declared_method(like.name(), like.descriptor()))
            .find(|it| is_eligible(it))
    }

    fn default_method(&self, like: &Method) -> Result<&'static Method, Failure> {
        let mut candidates = self.maximally_specific(like.name(), like.descriptor());
        candidates.retain(|method| !method.is_abstract());
        match candidates[..] {
            [] => Err(Failure::Abstract(None)),
            [only] => Ok(only),
            _ => Err(Failure::Ambiguous(candidates)),
        }
    }

    /// The method that an `invokespecial` in `caller` runs, having named the class `named`.
    pub fn special_target(
        t: &mut Thread,
        caller: &Class,
        named: &'static Class,
        resolved: &'static Method,
    ) -> JavaResult<&'static Method> {
        if resolved.is_constructor() || resolved.is_private() {
            return Ok(resolved);
        }
        if named.is_interface() && named != caller && !caller.interfaces().contains(&named) {
            throw!(
                t,
                IncompatibleClassChangeError,
                "Interface method reference: '{resolved}', is not in a direct superinterface of {caller}"
            );
        }
        let is_super_call = !named.is_interface() && named != caller && caller.is_subtype_of(named);
        let start = caller.super_class().filter(|_| is_super_call).unwrap_or(named);
        let is_eligible = |it: &Method| !it.is_static() && (!start.is_interface() || it.flags().is_public());
        let selected = start.inherited(resolved, is_eligible).map_or_else(|| start.default_method(resolved), concrete);
        selected.map_err(|failure| match failure {
            Failure::Abstract(selected) => {
                t.throw(Exception::AbstractMethodError, format_args!("'{}'", selected.unwrap_or(resolved)))
            }
            failure => start.throw_failure(t, resolved, failure),
        })
    }

    fn throw_failure(&self, t: &mut Thread, resolved: &Method, failure: Failure) -> Thrown {
        let (holder, name) = (resolved.class(), mutf8::to_string(resolved.name()));
        match failure {
            Failure::NotImplemented => t.throw(
                Exception::IncompatibleClassChangeError,
                format_args!("Class {self} does not implement the requested interface {holder}"),
            ),
            Failure::NotPublic => {
                let method = descriptor::external_method(self.name(), resolved.name(), resolved.descriptor());
                t.throw(Exception::IllegalAccessError, format_args!("'{method}'"))
            }
            Failure::Ambiguous(methods) => {
                let names: Vec<_> =
                    methods.iter().map(|it| format!("{}.{name}", mutf8::to_string(it.class().name()))).collect();
                let message = format!("Conflicting default methods: {}", names.join(" "));
                t.throw(Exception::IncompatibleClassChangeError, message)
            }
            Failure::Abstract(selected) => {
                let adjective = if resolved.is_abstract() { "abstract " } else { "" };
                let result = descriptor::external_type(descriptor::return_type(resolved.descriptor()));
                let parameters = descriptor::external_parameters(resolved.descriptor());
                let selected =
                    selected.filter(|&it| it != resolved).map(|it| format!(" Selected method is 'abstract {it}'."));
                let message = format!(
                    "Receiver class {self} does not define or inherit an implementation of the resolved method \
                     '{adjective}{result} {name}({parameters})' of {} {holder}.{}",
                    holder.kind_name(),
                    selected.unwrap_or_default()
                );
                t.throw(Exception::AbstractMethodError, message)
            }
        }
    }
}
