//! `LambdaMetafactory`: a class that implements an interface by calling one method.
//!
//! To reflection and serialization the class looks like the library's: its name, fields, constructor and methods.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::writer::{ClassWriter, CodeWriter, MethodHead, Named};
use rjvm_classfile::{AccessFlags, BasicType, Constant, Opcode, ReferenceKind, VmAnnotations, descriptor};

use super::conversion::{adapt, box_value, is_adaptable};
use super::{MOST_SLOTS, Site, call_of, entry, with_locals};
use crate::invoke::LinkedCall;
use crate::invoke::linkage::handle_target;
use crate::invoke::member_name::Member;
use crate::invoke::types::Signature;
use crate::{Class, JavaResult, Method, Thread, well_known};

// The flags of `altMetafactory`.
const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;

const OBJECT: &[u8] = b"java/lang/Object";
const SERIALIZED: &[u8] = b"java/lang/invoke/SerializedLambda";
const NEW_SERIALIZED: &[u8] = b"(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;I\
    Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V";
const WRITE_REPLACE: &[u8] = b"writeReplace";
const PRIVATE_FINAL: AccessFlags = AccessFlags::PRIVATE.union(AccessFlags::FINAL);

/// What the static arguments after the first three ask for. The lists hold indices into the constant pool.
#[derive(Default)]
struct Extras<'a> {
    is_serializable: bool,
    markers: &'a [u16],
    bridges: &'a [u16],
}

/// The method that a lambda calls.
struct Target {
    kind: ReferenceKind,
    /// The class through which it is named.
    class: &'static Class,
    method: &'static Method,
    /// With the receiver as the first parameter, and a constructor's object as the result.
    signature: Signature,
}

struct Lambda<'a> {
    site: &'a Site,
    name: Vec<u8>,
    interfaces: Vec<&'static Class>,
    /// The interface's method, then its bridges.
    methods: Vec<Signature>,
    target: Target,
    /// The types that the methods' arguments and results have at this site.
    actual: Signature,
    is_serializable: bool,
}

pub(super) fn link_plain(t: &mut Thread, site: &Site) -> JavaResult<Option<LinkedCall>> {
    if site.arguments.len() == 3 { link(t, site, Extras::default()) } else { Ok(None) }
}

pub(super) fn link_extended(t: &mut Thread, site: &Site) -> JavaResult<Option<LinkedCall>> {
    Extras::read(site).map_or(Ok(None), |extras| link(t, site, extras))
}

fn link(t: &mut Thread, site: &Site, extras: Extras<'_>) -> JavaResult<Option<LinkedCall>> {
    let Some(lambda) = Lambda::resolve(t, site, extras)? else { return Ok(None) };
    if !lambda.is_plain() || !lambda.is_well_typed(t)? {
        return Ok(None);
    }
    let Some(class) = site.define_companion(t, lambda.write())? else { return Ok(None) };
    let mut call = call_of(class);
    if site.signature.parameters.is_empty() {
        let only_instance = t.new_object(class)?;
        call.appendix = Some(site.source.keep(t, only_instance)?);
    }
    Ok(Some(call))
}

impl<'a> Extras<'a> {
    fn read(site: &'a Site) -> Option<Extras<'a>> {
        let mut rest = site.arguments.get(3..)?;
        let number = |rest: &mut &[u16]| match site.file.constant(*rest.split_off_first()?)? {
            Constant::Integer(value) => Some(value),
            _ => None,
        };
        let flags = number(&mut rest)?;
        let mut list = |flag| {
            let length = if flags & flag == 0 { 0 } else { usize::from(u8::try_from(number(&mut rest)?).ok()?) };
            rest.split_off(..length)
        };
        let (markers, bridges) = (list(MARKERS)?, list(BRIDGES)?);
        rest.is_empty().then_some(Extras { is_serializable: flags & SERIALIZABLE != 0, markers, bridges })
    }
}

fn method_type(t: &mut Thread, site: &Site, index: u16) -> JavaResult<Option<Signature>> {
    match site.file.constant(index) {
        Some(Constant::MethodType(text)) if descriptor::parameter_slots(text) <= MOST_SLOTS => {
            Signature::resolve(t, site.source, text).map(Some)
        }
        _ => Ok(None),
    }
}

impl Target {
    fn resolve(t: &mut Thread, site: &Site, index: u16) -> JavaResult<Option<Target>> {
        let Some(Constant::MethodHandle { kind, member_index }) = site.file.constant(index) else { return Ok(None) };
        let (class, member) = handle_target(t, site.source, index, kind, member_index)?;
        let method = match member {
            Member::Method(method) if !method.is_signature_polymorphic() => method,
            _ => return Ok(None),
        };
        let mut signature = Signature::resolve(t, site.source, method.descriptor())?;
        if method.is_constructor() {
            signature.result = class;
        } else if !method.is_static() {
            signature.parameters.insert(0, class);
        }
        Ok(Some(Target { kind, class, method, signature }))
    }

    /// Whether another class in the caller's nest can call the method with an instruction, to the same effect.
    fn is_callable_beside(&self, caller: &Class) -> bool {
        let Target { kind, class, method, .. } = *self;
        let suits_kind = match kind {
            ReferenceKind::NewInvokeSpecial => method.is_constructor() && !class.is_abstract(),
            ReferenceKind::InvokeSpecial => method.is_private() && class == caller && !method.is_constructor(),
            _ => !method.is_constructor(),
        };
        suits_kind
            && !class.is_array()
            && method.argument_slots() <= MOST_SLOTS
            && (!method.flags().is_protected() || method.class().same_package(caller))
            && !method.annotations().contains(VmAnnotations::CALLER_SENSITIVE)
    }

    fn call(&self, code: &mut CodeWriter<'_>) {
        let kind = match self.kind {
            ReferenceKind::InvokeStatic => InvokeKind::Static,
            ReferenceKind::NewInvokeSpecial => InvokeKind::Special,
            _ if self.class.is_interface() => InvokeKind::Interface,
            _ => InvokeKind::Virtual,
        };
        let named = Named { class: self.class.name(), name: self.method.name(), descriptor: self.method.descriptor() };
        code.invoke(kind, named, self.class.is_interface());
    }
}

impl<'a> Lambda<'a> {
    fn resolve(t: &mut Thread, site: &'a Site, extras: Extras<'_>) -> JavaResult<Option<Lambda<'a>>> {
        let Some(name) = site.companion_name("$$Lambda") else { return Ok(None) };
        let Some(declared) = method_type(t, site, site.arguments[0])? else { return Ok(None) };
        let Some(target) = Target::resolve(t, site, site.arguments[1])? else { return Ok(None) };
        let Some(actual) = method_type(t, site, site.arguments[2])? else { return Ok(None) };
        let (mut interfaces, mut methods) = (vec![site.signature.result], vec![declared]);
        for &index in extras.markers {
            let Some(Constant::Class(_)) = site.file.constant(index) else { return Ok(None) };
            let marker = site.source.resolve_class(t, index)?;
            interfaces.extend(Some(marker).filter(|marker| !interfaces.contains(marker)));
        }
        for &index in extras.bridges {
            let is_new = |bridge: &Signature| methods.iter().all(|other| other.descriptor != bridge.descriptor);
            let Some(bridge) = method_type(t, site, index)?.filter(is_new) else { return Ok(None) };
            methods.push(bridge);
        }
        let (serializable, is_serializable) = (well_known::SERIALIZABLE.load(t)?, extras.is_serializable);
        match (is_serializable, interfaces.iter().any(|interface| interface.is_subtype_of(serializable))) {
            (true, false) => interfaces.push(serializable),
            (false, true) => return Ok(None),
            _ => {}
        }
        Ok(Some(Lambda { site, name, interfaces, methods, target, actual, is_serializable }))
    }

    /// Whether an ordinary class can do the lambda's work.
    fn is_plain(&self) -> bool {
        let is_open = |class: &&Class| {
            class.is_interface() && class.file().is_some_and(|file| file.permitted_subclasses().is_none())
        };
        // The serial form names an inherited method in ways of its own.
        let is_describable = self.site.name != WRITE_REPLACE && self.target.method.class() == self.target.class;
        self.interfaces.iter().all(is_open)
            && !self.site.name.starts_with(b"<")
            && self.target.is_callable_beside(self.site.caller())
            && (!self.is_serializable || is_describable)
    }

    fn is_well_typed(&self, t: &mut Thread) -> JavaResult<bool> {
        let (captured, actual, target) = (&self.site.signature.parameters, &self.actual, &self.target.signature);
        let Some((bound, free)) = target.parameters.split_at_checked(captured.len()) else { return Ok(false) };
        let has_receiver = !self.target.method.is_static() && !self.target.method.is_constructor();
        let receiver = captured.iter().chain(&actual.parameters).next().filter(|_| has_receiver);
        let specializes = |method: &Signature| {
            method.parameters.len() == actual.parameters.len()
                && actual.parameters.iter().zip(&method.parameters).all(|(from, to)| from.is_subtype_of(to))
                && actual.result.is_subtype_of(method.result)
        };
        let mut is_sound = free.len() == actual.parameters.len()
            && receiver.is_none_or(|receiver| receiver.is_subtype_of(self.target.class))
            && captured.iter().zip(bound).skip(has_receiver.into()).all(|(from, to)| from == to)
            && self.methods.iter().all(specializes);
        for (from, to) in actual.parameters.iter().zip(free) {
            is_sound &= is_adaptable(t, from, to, false)?;
        }
        let has_result = actual.result.basic_type() != BasicType::Void;
        Ok(is_sound && (!has_result || is_adaptable(t, target.result, actual.result, true)?))
    }

    fn write(&self) -> ClassWriter {
        let mut class = ClassWriter::new(&self.name, &Vec::from_iter(self.interfaces.iter().map(|it| it.name())));
        self.for_each_field(|field, _| class.field(PRIVATE_FINAL, field.name, field.descriptor));
        self.write_construction(&mut class);
        for (position, method) in self.methods.iter().enumerate() {
            let flags = if position == 0 { AccessFlags::PUBLIC } else { AccessFlags::PUBLIC | AccessFlags::BRIDGE };
            let max_stack = self.target.method.argument_slots() + 2;
            let head = ordinary(flags, self.site.name, method.descriptor, max_stack);
            class.method(head, |code| self.write_call(code, method));
        }
        if self.is_serializable {
            let head = ordinary(PRIVATE_FINAL, WRITE_REPLACE, b"()Ljava/lang/Object;", 16);
            class.method(head, |code| self.write_serial_form(code));
        }
        class
    }

    /// Visits the field of each captured value, with the value's position.
    fn for_each_field(&self, mut visit: impl FnMut(Named<'_>, usize)) {
        for (position, descriptor) in descriptor::parameters(self.site.signature.descriptor).enumerate() {
            let name = format!("arg${}", position + 1);
            visit(Named { class: &self.name, name: name.as_bytes(), descriptor }, position);
        }
    }

    /// The constructor, and the entry. If nothing is captured, that returns its appendix.
    fn write_construction(&self, class: &mut ClassWriter) {
        let Signature { descriptor: factory, parameters: captured, .. } = &self.site.signature;
        let (head, result) = factory.split_at(factory.len() - descriptor::return_type(factory).len());
        let (constructor, locals) = ([head, b"V"].concat(), with_locals(captured, 0));
        class.method(ordinary(AccessFlags::PRIVATE, b"<init>", &constructor, 3), |code| {
            code.plain(Opcode::Aload0).call(InvokeKind::Special, OBJECT, b"<init>", b"()V");
            self.for_each_field(|field, position| {
                let (of_type, local) = locals[position];
                code.plain(Opcode::Aload0).load(of_type.basic_type(), local + 1).on_field(Opcode::Putfield, field);
            });
            code.plain(Opcode::Return);
        });
        if captured.is_empty() {
            let identity = [b"(", result, b")", result].concat();
            return class.method(entry(&identity, 1), |code| _ = code.plain(Opcode::Aload0).plain(Opcode::Areturn));
        }
        class.method(entry(factory, descriptor::parameter_slots(factory) + 2), |code| {
            code.on_class(Opcode::New, &self.name).plain(Opcode::Dup);
            locals.iter().for_each(|&(of_type, local)| _ = code.load(of_type.basic_type(), local));
            code.call(InvokeKind::Special, &self.name, b"<init>", &constructor).plain(Opcode::Areturn);
        });
    }

    fn write_call(&self, code: &mut CodeWriter<'_>, method: &Signature) {
        let target = &self.target;
        if target.method.is_constructor() {
            code.on_class(Opcode::New, target.class.name()).plain(Opcode::Dup);
        }
        self.for_each_field(|field, _| _ = code.plain(Opcode::Aload0).on_field(Opcode::Getfield, field));
        let wanted = &target.signature.parameters[self.site.signature.parameters.len()..];
        for (position, (declared, local)) in with_locals(&method.parameters, 1).into_iter().enumerate() {
            code.load(declared.basic_type(), local);
            adapt(code, declared, self.actual.parameters[position]);
            adapt(code, self.actual.parameters[position], wanted[position]);
        }
        target.call(code);
        if method.result.basic_type() != BasicType::Void {
            adapt(code, target.signature.result, method.result);
        }
        code.return_value(method.result.basic_type());
    }

    fn write_serial_form(&self, code: &mut CodeWriter<'_>) {
        let (site, target) = (self.site, &self.target);
        code.on_class(Opcode::New, SERIALIZED).plain(Opcode::Dup).on_class(Opcode::LdcW, site.caller().name());
        code.string(site.signature.result.name()).string(site.name).string(self.methods[0].descriptor);
        code.int(target.kind as i32).string(target.class.name());
        code.string(target.method.name()).string(target.method.descriptor()).string(self.actual.descriptor);
        code.int(site.signature.parameters.len() as i32).on_class(Opcode::Anewarray, OBJECT);
        self.for_each_field(|field, position| {
            code.plain(Opcode::Dup).int(position as i32).plain(Opcode::Aload0).on_field(Opcode::Getfield, field);
            site.signature.parameters[position].primitive().inspect(|&of_type| box_value(code, of_type));
            code.plain(Opcode::Aastore);
        });
        code.call(InvokeKind::Special, SERIALIZED, b"<init>", NEW_SERIALIZED).plain(Opcode::Areturn);
    }
}

fn ordinary<'a>(flags: AccessFlags, name: &'a [u8], descriptor: &'a [u8], max_stack: usize) -> MethodHead<'a> {
    MethodHead { flags, name, descriptor, max_stack, temporaries: 0, force_inline: false }
}
