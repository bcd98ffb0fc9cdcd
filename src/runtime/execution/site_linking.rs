//! Linking of sites: what an instruction checks once its symbolic reference is resolved (JVMS 6.5), and what it is
//! then bound to.
//!
//! A site that initializes a class is only *guarded* while the initializer runs, so that other threads still wait.

use std::sync::Arc;

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{BasicType, Constant, Opcode, descriptor, mutf8};
use rjvm_compiler::abi::{Dispatch, Link, Site, SiteState};

use crate::invoke::{self, LinkedCall};
use crate::{Class, Exception, Field, JavaResult, Method, RememberedError, Thread, Thrown, well_known};

/// From this class-file version on, only an initializer may write a final field.
const STRICT_FINALS_VERSION: u16 = 53;

/// Why an instruction can't use the member that it names.
pub struct Refusal(Exception, String);

impl Refusal {
    pub fn throw(self, t: &mut Thread) -> Thrown {
        t.throw(self.0, self.1)
    }
}

macro_rules! refuse {
    ($exception:ident, $($message:tt)*) => { return Err(Refusal(Exception::$exception, format!($($message)*))) };
}

/// Links a site of `caller`, and initializes the class that its instruction does.
pub(super) fn link(t: &mut Thread, caller: &'static Method, site: &Site) -> JavaResult<()> {
    use Opcode::*;
    let (class, index) = (caller.source(), site.operand);
    let link = match opcode(site) {
        Ldc | LdcW | Ldc2W => Link::Constant(constant(t, class, index)?),
        Getfield | Putfield | Getstatic | Putstatic => {
            let field = class.resolve_field(t, index)?;
            field_link(caller, site, field).map_err(|refusal| refusal.throw(t))?
        }
        Invokedynamic => return link_once(t, caller, site, invoke::link_call_site),
        Invokevirtual | Invokespecial | Invokestatic | Invokeinterface => {
            let kind = invoke_kind(site);
            let (named, resolved) = class.resolve_method(t, index, kind)?;
            check_call(kind, resolved).map_err(|refusal| refusal.throw(t))?;
            if resolved.is_signature_polymorphic() {
                return link_once(t, caller, site, invoke::link_polymorphic);
            }
            let is_super_call = kind == InvokeKind::Special && !resolved.is_constructor();
            let target =
                if is_super_call { Class::special_target(t, caller.class(), named, resolved)? } else { resolved };
            call_link(caller, kind, named, target)
        }
        New => {
            let created = class.resolve_class(t, index)?;
            new_link(created).map_err(|refusal| refusal.throw(t))?
        }
        Newarray => {
            let element = BasicType::from_array_code(index as u8).expect("verified to be an element type");
            class_link(Class::of_primitive(element).array_class(t)?)
        }
        Anewarray => class_link(class.resolve_class(t, index)?.array_class(t)?),
        Checkcast | Instanceof | Multianewarray => class_link(class.resolve_class(t, index)?),
        other => unreachable!("{} has nothing to link", other.name()),
    };
    if let Some(class) = class_to_initialize(site, link) {
        class.initialize(t)?;
    }
    publish(site, link);
    Ok(())
}

/// Links a site if its reference is already resolved and nothing else needs doing. Reaches no safepoint.
pub fn try_link(caller: &'static Method, site: &Site) {
    use Opcode::*;
    let (class, index) = (caller.source(), site.operand);
    let link = match opcode(site) {
        Getfield | Putfield | Getstatic | Putstatic => {
            class.resolved_field(index).and_then(|field| field_link(caller, site, field).ok())
        }
        Invokevirtual | Invokespecial | Invokestatic | Invokeinterface => {
            class.resolved_method(index).and_then(|(named, resolved)| {
                let kind = invoke_kind(site);
                let is_exact = kind != InvokeKind::Special || resolved.is_constructor();
                let is_plain = is_exact && !resolved.is_signature_polymorphic();
                (is_plain && check_call(kind, resolved).is_ok()).then(|| call_link(caller, kind, named, resolved))
            })
        }
        New => class.resolved_class(index).and_then(|created| new_link(created).ok()),
        Checkcast | Instanceof | Multianewarray => class.resolved_class(index).map(class_link),
        _ => None,
    };
    if let Some(link) = link.filter(|&link| class_to_initialize(site, link).is_none_or(Class::is_initialized)) {
        publish(site, link);
    }
}

fn opcode(site: &Site) -> Opcode {
    Opcode::from_u8(site.opcode).expect("a site belongs to an instruction")
}

fn invoke_kind(site: &Site) -> InvokeKind {
    match opcode(site) {
        Opcode::Invokevirtual => InvokeKind::Virtual,
        Opcode::Invokespecial => InvokeKind::Special,
        Opcode::Invokestatic => InvokeKind::Static,
        Opcode::Invokeinterface => InvokeKind::Interface,
        _ => InvokeKind::Dynamic,
    }
}

fn class_to_initialize(site: &Site, link: Link) -> Option<&'static Class> {
    let address = match (opcode(site), link) {
        (_, Link::Static { holder, .. }) => holder,
        (Opcode::New, Link::Class(class)) | (Opcode::Invokestatic, Link::Call { class: class @ 1.., .. }) => class,
        _ => return None,
    };
    // SAFETY: the link was just made from a class that the caller's constant pool keeps loaded.
    Some(unsafe { Class::at(address) })
}

fn publish(site: &Site, link: Link) {
    let is_final = class_to_initialize(site, link).is_none_or(Class::is_initialized);
    // SAFETY: the link was made for this instruction, and resolution keeps what it names alive with the caller's class.
    unsafe { site.link(link, if is_final { SiteState::Linked } else { SiteState::Guarded }) };
}

fn class_link(class: &Class) -> Link {
    Link::Class(class.address())
}

fn new_link(created: &Class) -> Result<Link, Refusal> {
    if created.is_interface() || created.is_abstract() {
        refuse!(InstantiationError, "{created}");
    }
    // Only the VM can make a mirror that stands for a class.
    if well_known::CLASS.is(created) {
        refuse!(IllegalAccessError, "{created}");
    }
    Ok(class_link(created))
}

/// The bits of a primitive, or the address of the slot that holds a reference.
fn constant(t: &mut Thread, class: &'static Class, index: u16) -> JavaResult<u64> {
    let slot = match class.file().and_then(|file| file.constant(index)).expect("verified to be a constant") {
        Constant::Integer(value) => return Ok(value as u64),
        Constant::Float(value) => return Ok(value.to_bits().into()),
        Constant::Long(value) => return Ok(value as u64),
        Constant::Double(value) => return Ok(value.to_bits()),
        Constant::Class(_) => return Ok(class.resolve_class(t, index)?.header.mirror_slot as u64),
        Constant::Dynamic(dynamic) if !BasicType::of(dynamic.descriptor).is_reference() => {
            let boxed = invoke::resolve_constant(t, class, index)?.get(t);
            let (_, value) =
                boxed.and_then(|boxed| boxed.unbox()).expect("the library converts to the constant's type");
            return Ok(value.to_bits(t));
        }
        Constant::String(_) => class.resolve_string(t, index)?,
        _ => invoke::resolve_constant(t, class, index)?,
    };
    Ok(slot.address() as u64)
}

fn field_link(caller: &Method, site: &Site, field: &Field) -> Result<Link, Refusal> {
    let (opcode, holder, is_volatile) = (opcode(site), field.class(), field.is_volatile());
    let wants_static = matches!(opcode, Opcode::Getstatic | Opcode::Putstatic);
    let (kind, initializer) = if wants_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    let file = caller.source().file().expect("a class file declares the method");
    let name = || {
        let named = file.member_ref(site.operand).expect("verified to be a field").class;
        format!("{}.{}", descriptor::external_name(named), mutf8::to_string(field.name()))
    };
    if field.is_static() != wants_static {
        refuse!(IncompatibleClassChangeError, "Expected {kind} field {}", name());
    }
    if field.is_final() && matches!(opcode, Opcode::Putfield | Opcode::Putstatic) {
        let update = || format!("Update to {kind} final field {} attempted from a different", name());
        if holder != caller.class() {
            refuse!(IllegalAccessError, "{} class ({}) than the field's declaring class", update(), caller.class());
        }
        if file.version().major >= STRICT_FINALS_VERSION && caller.name() != initializer.as_bytes() {
            let method = mutf8::to_string(caller.name());
            refuse!(IllegalAccessError, "{} method ({method}) than the initializer method {initializer} ", update());
        }
    }
    Ok(if wants_static {
        Link::Static { holder: holder.address(), address: field.static_address(), is_volatile }
    } else {
        Link::Field { offset: field.offset() as u32, is_volatile }
    })
}

/// Checks that a call of this kind may use `resolved`.
pub fn check_call(kind: InvokeKind, resolved: &Method) -> Result<(), Refusal> {
    let expected = match (kind, resolved.is_static()) {
        (InvokeKind::Static, false) => "Expected static",
        (InvokeKind::Static, true) | (_, false) => return Ok(()),
        _ if resolved.class().is_interface() => "Expected instance not static",
        _ => "Expecting non-static",
    };
    refuse!(IncompatibleClassChangeError, "{expected} method '{resolved}'")
}

fn call_link(caller: &Method, kind: InvokeKind, named: &Class, target: &Method) -> Link {
    let dispatch = match kind {
        InvokeKind::Static | InvokeKind::Special | InvokeKind::Dynamic => Dispatch::Direct,
        _ if target.can_be_statically_bound() => Dispatch::Direct,
        _ if target.class().is_interface() => Dispatch::Interface,
        _ => Dispatch::Virtual,
    };
    let is_receiver_proved = dispatch == Dispatch::Interface && target.class() == named;
    let class = match kind {
        InvokeKind::Static => target.class().address(),
        InvokeKind::Interface if !is_receiver_proved => named.address(),
        // The verifier takes any object for an interface.
        InvokeKind::Special if caller.class().is_interface() && !target.is_constructor() => caller.class().address(),
        _ => 0,
    };
    Link::Call { method: &target.header, dispatch, appendix: 0, class }
}

/// Links a site through the class library, which may answer each racing thread differently. The first outcome stands,
/// whether it is a target or a `LinkageError`.
fn link_once(
    t: &mut Thread,
    caller: &'static Method,
    site: &Site,
    ask: fn(&mut Thread, &'static Class, u16) -> JavaResult<LinkedCall>,
) -> JavaResult<()> {
    let failures = &caller.prepared().expect("the site is in bytecode").failed_sites;
    let earlier = failures.lock().get(&site.bci).cloned();
    earlier.map_or(Ok(()), |failure| Err(failure.throw(t)))?;
    let outcome = match ask(t, caller.source(), site.operand) {
        Ok(call) => Ok(call.method.class().initialize(t).map(|()| call)?),
        Err(thrown) if !t.pending_is(Exception::LinkageError) => return Err(thrown),
        Err(_) => {
            let error = t.take_pending().expect("an error is pending");
            Err((error, RememberedError::capture(t, caller.class(), error)?.without_cause()))
        }
    };
    let mut failures = failures.lock();
    match (failures.get(&site.bci).cloned(), outcome) {
        _ if site.state() == SiteState::Linked => {}
        (Some(rival), _) => {
            drop(failures);
            return Err(rival.throw(t));
        }
        (None, Ok(LinkedCall { method, appendix })) => {
            let appendix = appendix.map_or(0, |slot| slot.address());
            publish(site, Link::Call { method: &method.header, dispatch: Dispatch::Direct, appendix, class: 0 });
        }
        (None, Err((error, remembered))) => {
            failures.insert(site.bci, Arc::new(remembered));
            return Err(t.throw_object(error));
        }
    }
    Ok(())
}
