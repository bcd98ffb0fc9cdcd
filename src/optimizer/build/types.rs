//! Types: what declarations promise, what profiles suggest, and the instructions that test them.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::{BasicType, Kind};
use rjvm_compiler::abi::{ClassFlags, ClassHeader, Fault, Site};

use super::{Builder, Parsed};
use crate::code::Reason;
use crate::ir::{Access, Check, Memory, OnNull, Type, Unary, Value};
use crate::simplify::{Decision, Question};
use crate::vm::{ClassRef, MethodInfo};

impl Builder<'_> {
    /// The verifier does not check that a value is of an interface, or of an array of one.
    fn is_verified(&self, class: ClassRef) -> bool {
        match class.element_class {
            0 => !class.is(ClassFlags::INTERFACE),
            element => self.is_verified(self.vm.class_at(element)),
        }
    }

    pub(super) fn type_named(&self, class: Option<ClassRef>) -> Type {
        let class = class.filter(|&class| self.is_verified(class));
        Type { exact: class.is_some_and(|class| class.is(ClassFlags::FINAL)), ..Type::of(class) }
    }

    /// The type of a field, a parameter or a result that `context` declares.
    pub(super) fn declared_type(&self, context: ClassRef, descriptor: &[u8]) -> Type {
        let says_something = BasicType::of(descriptor).is_reference() && descriptor != b"Ljava/lang/Object;";
        self.type_named(says_something.then(|| self.vm.named_class(context, descriptor)).flatten())
    }

    pub(super) fn receiver_type(&self, info: &MethodInfo<'_>) -> Type {
        Type { non_null: true, ..self.type_named(Some(info.class)) }
    }

    pub(super) fn element_class(&self, array: Option<ClassRef>) -> Option<ClassRef> {
        array.filter(|class| class.element_class != 0).map(|class| self.vm.class_at(class.element_class))
    }

    pub(super) fn class_constant(&mut self, class: ClassRef) -> Value {
        self.editor.graph.long(class.address() as i64)
    }

    /// Asks whether an object is an instance of a class, having guessed its class if the site has met only one.
    fn test_instance(&mut self, object: Value, class: ClassRef, on_null: OnNull, site: &Site) -> Parsed<Question> {
        let question = Question::of(Check::Instance(class, on_null), &[object]);
        if matches!(self.editor.decide(question), Decision::Open(_))
            && let [(only, _)] = self.vm.receivers(site)[..]
            && site.receivers.others() == 0
            && !site.null_seen.load(Relaxed)
            && self.may_guess(Reason::Receiver)
            && self.may_be(object, only)
        {
            let is_null = self.editor.is_null(object);
            self.guard(is_null.negated(), Reason::Receiver)?;
            self.guard(Question::of(Check::Exact(only), &[object]), Reason::Receiver)?;
        }
        Ok(question)
    }

    /// Profiles mix all of a method's callers, so they may name a class that cannot occur here.
    pub(super) fn may_be(&self, object: Value, class: ClassRef) -> bool {
        let ty = self.editor.type_of(object);
        ty.class.is_none_or(|known| if ty.exact { known == class } else { class.is_subtype_of(&known) })
    }

    pub(super) fn instance_of(&mut self) -> Parsed<Question> {
        let object = self.pop();
        match self.class_unless_null(object)? {
            Some(class) => self.test_instance(object, class, OnNull::Fails, self.site()),
            None => Ok(self.editor.is_null(object).negated()),
        }
    }

    pub(super) fn check_cast(&mut self) -> Parsed<Value> {
        let object = self.pop();
        if let Some(class) = self.class_unless_null(object)? {
            let question = self.test_instance(object, class, OnNull::Passes, self.site())?;
            self.check(question, Fault::ClassCast, |builder| {
                vec![builder.editor.class_of(object), builder.class_constant(class)]
            })?;
        }
        Ok(object)
    }

    /// The class that a type test names. A test that has met only nulls has not linked it.
    fn class_unless_null(&mut self, object: Value) -> Parsed<Option<ClassRef>> {
        if self.resolution().is_some() {
            return self.linked_class().map(Some);
        }
        if self.has_failed(Reason::Unlinked) {
            return Err(self.leave_unlinked());
        }
        let is_null = self.editor.is_null(object);
        self.guard(is_null, Reason::Unlinked).map(|()| None)
    }

    /// Checks that an array of references may hold a value.
    pub(super) fn check_store(&mut self, array: Value, value: Value) -> Parsed {
        if self.editor.graph.bits(value).is_some() {
            return Ok(());
        }
        // Most arrays are of just the class that they are declared with.
        let declared = self.editor.type_of(array).class.filter(|class| class.element_class != 0);
        if let Some(class) = declared.or_else(|| self.vm.boot_class(b"[Ljava/lang/Object;"))
            && self.may_guess(Reason::ArrayClass)
            && self.may_be(array, class)
        {
            self.guard(Question::of(Check::Exact(class), &[array]), Reason::ArrayClass)?;
        }
        let details = |builder: &mut Self| vec![builder.editor.class_of(value)];
        if let Some(element) = self.element_class(self.editor.type_of(array).exact_class()) {
            return self.check(
                Question::of(Check::Instance(element, OnNull::Passes), &[value]),
                Fault::ArrayStore,
                details,
            );
        }
        let is_null = self.editor.is_null(value);
        let check = |builder: &mut Self| {
            let (array_class, class) = (builder.editor.class_of(array), builder.editor.class_of(value));
            let element = builder.class_word(array_class, offset_of!(ClassHeader, element_class));
            builder
                .check(Question::of(Check::Subtype, &[class, element]), Fault::ArrayStore, details)
                .map(|()| Value::NONE)
        };
        self.choose(is_null, 0.1, |_| Ok(Value::NONE), check).map(drop)
    }

    /// Asks whether the class at an address lacks a flag.
    pub(super) fn lacks_flag(&mut self, class: Value, flag: ClassFlags) -> Question {
        let field = Access::new(BasicType::Char, Memory::Immutable, offset_of!(ClassHeader, flags) as i32);
        let flags = match self.editor.graph.bits(class) {
            Some(address) => self.editor.graph.int(self.vm.class_at(address as u32).flags.bits().into()),
            None => self.editor.load(field, &[class]),
        };
        Question::of(Check::Disjoint, &[flags, self.editor.graph.int(flag.bits().into())])
    }

    /// Reads the address of a class from a field of another's header.
    pub(super) fn class_word(&mut self, class: Value, offset: usize) -> Value {
        let word = self.editor.load(Access::new(BasicType::Int, Memory::Immutable, offset as i32), &[class]);
        self.editor.unary(Unary::Reinterpret, Kind::Long, word)
    }
}
