//! Access control (JVMS 5.4.4): modules, packages, nests and sealed types.

use rjvm_classfile::{AccessFlags, ClassFile, descriptor, mutf8};

use crate::{Class, Exception, JavaResult, Thread, throw};

enum Denial {
    PackagePrivate,
    Unread,
    Unexported,
}

fn deny_class(caller: &Class, class: &Class) -> Option<Denial> {
    let class = class.bottom();
    if class.is_public() && caller.module() == class.module() || caller.same_package(class) {
        None
    } else if !class.is_public() {
        Some(Denial::PackagePrivate)
    } else if class.primitive().is_some() || caller.loader().is_boot() && !crate::vm().has_modules() {
        None
    } else if !caller.module().reads(class.module()) {
        Some(Denial::Unread)
    } else {
        (!class.module().exports(class.package(), caller.module())).then_some(Denial::Unexported)
    }
}

/// `None` if modules are not the reason.
fn explain_modules(t: &Thread, caller: &Class, class: &Class, denial: Denial) -> Option<String> {
    let (from, to) = (caller.module().describe(t), class.module().describe(t));
    let reason = match denial {
        Denial::PackagePrivate => return None,
        Denial::Unread => format!("{from} does not read {to}"),
        Denial::Unexported => format!("{to} does not export {} to {from}", descriptor::external_name(class.package())),
    };
    Some(format!("class {caller} (in {from}) cannot access class {class} (in {to}) because {reason}"))
}

pub fn check_class_access(t: &mut Thread, caller: &Class, class: &Class) -> JavaResult<()> {
    let Some(denial) = deny_class(caller, class) else { return Ok(()) };
    let class = class.bottom();
    let message = explain_modules(t, caller, class, denial).unwrap_or_else(|| {
        format!("failed to access class {class} from class {caller} ({})", class.describe_places(caller))
    });
    throw!(t, IllegalAccessError, "{message}")
}

/// Checks that a new class may extend and implement what it does.
pub fn check_supertypes(t: &mut Thread, class: &Class) -> JavaResult<()> {
    for supertype in class.super_class().iter().chain(class.interfaces()) {
        let kind = if supertype.is_interface() { "interface" } else { "class" };
        if let Some(check) = failed_sealing_check(supertype, class) {
            throw!(t, IncompatibleClassChangeError, "Failed {check}");
        }
        let Some(denial) = deny_class(class, supertype) else { continue };
        if let Some(reason) = explain_modules(t, class, supertype, denial) {
            throw!(
                t,
                IllegalAccessError,
                "super{kind} {}check failed: {reason}",
                if kind == "class" { "access " } else { "" }
            );
        }
        let adjective = if supertype.is_abstract() && !supertype.is_interface() { "abstract " } else { "" };
        let places = class.describe_places(supertype);
        throw!(t, IllegalAccessError, "class {class} cannot access its {adjective}super{kind} {supertype} ({places})");
    }
    Ok(())
}

/// Why `supertype`, if it is sealed, does not permit `class`.
fn failed_sealing_check(supertype: &Class, class: &Class) -> Option<String> {
    let file = supertype.file()?;
    let mut permitted = file.permitted_subclasses()?;
    let apart = |place: fn(&Class) -> String| {
        format!("subclass {class} is in {}, and sealed class {supertype} is in {}", place(class), place(supertype))
    };
    if supertype.module() != class.module() {
        let module = |it: &Class| {
            format!("module '{}' with loader {}", it.module().name().unwrap_or("unnamed module"), it.loader())
        };
        Some(format!("same module check: {}", apart(module)))
    } else if !class.is_public() && !class.same_package(supertype) {
        let package =
            |it: &Class| format!("package '{}' with classloader {}", mutf8::to_string(it.package()), it.loader());
        Some(format!("same package check: non-public {}", apart(package)))
    } else if !permitted.any(|index| file.class_name(index) == Some(class.name())) {
        Some(format!("listed permitted subclass check: class {class} is not a permitted subclass of {supertype}"))
    } else {
        None
    }
}

/// Whether `caller` may use a member of `holder` that it names through the class `named`.
pub fn can_access_member(
    t: &mut Thread,
    caller: &Class,
    named: &Class,
    holder: &Class,
    flags: AccessFlags,
) -> JavaResult<bool> {
    if flags.is_public() || caller == holder {
        return Ok(true);
    }
    if flags.is_private() {
        return Ok(caller.nest_host(t)? == holder.nest_host(t)?);
    }
    let is_related = flags.is_static() || named.is_subtype_of(caller) || caller.is_subtype_of(named);
    Ok(caller.same_package(holder) || flags.is_protected() && caller.is_subtype_of(holder) && is_related)
}

/// The end of the message for a member that `caller` may not use: where both classes are, and why no nest has both.
pub fn explain_member_denial(caller: &Class, holder: &Class, flags: AccessFlags) -> String {
    let rejected = [caller, holder].map(|class| class.lazy().nest.get().and_then(|nest| nest.rejection.as_deref()));
    let reasons = rejected.into_iter().flatten().filter(|_| flags.is_private());
    reasons.fold(format!("({})", caller.describe_places(holder)), |text, reason| format!("{text}, ({reason})"))
}

/// The nest that a class belongs to. A class whose claim to one doesn't hold is its own host.
pub struct Nest {
    host: &'static Class,
    /// Why the claim didn't hold.
    rejection: Option<Box<str>>,
}

impl Class {
    pub fn nest_host(&self, t: &mut Thread) -> JavaResult<&'static Class> {
        if let Some(nest) = self.lazy().nest.get() {
            return Ok(nest.host);
        }
        let nest = match self.claimed_host(t)? {
            Ok(host) => Nest { host, rejection: None },
            Err(reason) => Nest { host: self.as_static(), rejection: Some(reason.into()) },
        };
        Ok(self.lazy().nest.get_or_init(|| nest).host)
    }

    /// The host that the class file names, or why that is not the host.
    fn claimed_host(&self, t: &mut Thread) -> JavaResult<Result<&'static Class, String>> {
        let file = self.file().filter(|_| !self.is_hidden());
        let Some((file, index)) = file.zip(file.and_then(ClassFile::nest_host)) else {
            return Ok(Ok(self.as_static()));
        };
        let host = match self.resolve_class(t, index) {
            Ok(host) => host,
            Err(thrown) if t.pending_is(Exception::VirtualMachineError) => return Err(thrown),
            Err(_) => {
                let error = t.take_pending().expect("an exception is pending");
                let host = mutf8::to_string(file.class_name(index).unwrap_or_default());
                let error = t.describe_throwable(error);
                return Ok(Err(format!("Nest host resolution of {self} with host {host} failed: {error}")));
            }
        };
        let fault = if !host.same_package(self) {
            "types are in different packages"
        } else if host.is_array() {
            "host is not an instance class"
        } else if !host.lists_nest_member(self) {
            "current type is not listed as a nest member"
        } else {
            return Ok(Ok(host));
        };
        let [member, host] = [self, host].map(|class| format!("{class} (loader: {})", class.loader()));
        Ok(Err(format!("Type {member} is not a nest member of type {host}: {fault}")))
    }

    fn lists_nest_member(&self, member: &Class) -> bool {
        self.file().is_some_and(|file| file.nest_members().any(|index| file.class_name(index) == Some(member.name())))
    }

    /// Makes a new hidden class a member of the nest of `host`.
    pub(crate) fn join_nest(&self, t: &mut Thread, host: &'static Class) -> JavaResult<()> {
        if !host.is_permanent() {
            self.keep(t, host.mirror(t).handle())?;
        }
        self.lazy().nest.get_or_init(|| Nest { host, rejection: None });
        Ok(())
    }
}
