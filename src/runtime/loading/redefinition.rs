//! Giving loaded classes new class files, which may differ in code, constants and most attributes, but not in shape.
//!
//! Every class of a request is transformed, compared and verified before any is changed.

use parking_lot::Mutex;
use rjvm_classfile::{AccessFlags, ClassFile, FormatErrorKind};
use rjvm_logging::log;

use super::definition::parse;
use super::transformation::{Pass, Subject, Transformed};
use crate::classes::Draft;
use crate::execution::redefined_methods;
use crate::linking::verify;
use crate::{Class, Exception, KnownField, Thread, Thrown, vm};

/// The library drops what reflection has cached when this changes.
static REDEFINED_COUNT: KnownField<i32> = KnownField::new("java/lang/Class", "classRedefinedCount");

/// Taken with [`Thread::lock`].
static INSTALLING: Mutex<()> = Mutex::new(());

/// The values are JVMTI's error codes.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    InvalidFormat = 60,
    FailsVerification = 62,
    MethodAdded = 63,
    SchemaChanged = 64,
    HierarchyChanged = 66,
    MethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    ClassModifiersChanged = 70,
    MethodModifiersChanged = 71,
    ClassAttributeChanged = 72,
    Unmodifiable = 79,
    OutOfMemory = 110,
}

pub fn is_modifiable(class: &Class) -> bool {
    class.file().is_some() && !class.is_hidden() && !class.is_boot("jdk/internal/vm/Continuation")
}

/// Redefines each class from its bytes or, without any, retransforms it. The caller keeps the classes loaded.
pub fn redefine(t: &mut Thread, requests: Vec<(&'static Class, Option<Vec<u8>>)>) -> Result<(), Refusal> {
    let classes: Vec<_> = requests.iter().map(|&(class, _)| class).collect();
    require(classes.iter().all(|class| is_modifiable(class)), Refusal::Unmodifiable)?;
    let drafts = requests.into_iter().map(|(class, bytes)| t.scoped(|t| draft(t, class, bytes)));
    let drafts = drafts.collect::<Result<_, _>>()?;

    let _turn = t.lock(&INSTALLING);
    redefined_methods::install(t, drafts);
    classes.iter().for_each(|class| log!(Info, [Redefine, Class, Load], "redefined name={class}"));
    let (mut stale, mut seen) = (classes, rustc_hash::FxHashSet::default());
    while let Some(class) = stale.pop() {
        if vm().heap.is_live(class.immovable_mirror()) && seen.insert(class) {
            let mirror = class.mirror(t);
            mirror.set(&REDEFINED_COUNT, mirror.get(&REDEFINED_COUNT).wrapping_add(1));
            stale.extend(class.subtypes());
        }
    }
    Ok(())
}

fn draft(t: &mut Thread, class: &'static Class, bytes: Option<Vec<u8>>) -> Result<Draft, Refusal> {
    let (loader, name, protection_domain) = (class.loader(), Some(class.name()), class.protection_domain(t));
    let pass = if bytes.is_some() { Pass::All } else { Pass::Retransformers };
    let bytes = bytes.unwrap_or_else(|| class.newest().base().to_vec()).into();
    let subject = Subject { loader, name, protection_domain, redefined: Some(class) };
    let Transformed { bytes, base } = subject.transform(t, bytes, pass).map_err(|it| explain(t, class, it))?;
    // An agent's class file is not trusted, even for a class of the JDK.
    let is_checked = vm().options.flags.verify_remote;
    let file = parse(bytes, name, is_checked).map_err(|error| match error.kind {
        FormatErrorKind::ClassFormat => Refusal::InvalidFormat,
        FormatErrorKind::UnsupportedClassVersion => Refusal::UnsupportedVersion,
        FormatErrorKind::NoClassDefFound => Refusal::NamesDontMatch,
    })?;
    class.link(t).map_err(|it| explain(t, class, it))?;
    compare(class, &file)?;
    let draft = class.draft_version(t, file).map_err(|it| explain(t, class, it))?;
    draft.0.set_base(base);
    if is_checked {
        verify(t, draft.0).map_err(|it| explain(t, class, it))?;
    }
    Ok(draft)
}

/// Clears the pending exception, for which JVMTI has no place.
fn explain(t: &Thread, class: &Class, _: Thrown) -> Refusal {
    let refusal =
        if t.pending_is(Exception::OutOfMemoryError) { Refusal::OutOfMemory } else { Refusal::FailsVerification };
    let error = t.take_pending().expect("an exception is pending");
    log!(Info, [Redefine, Class, Load], "cannot redefine {class}: {}", t.describe_throwable(error));
    refusal
}

fn require(holds: bool, refusal: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal) }
}

fn compare(class: &Class, new: &ClassFile) -> Result<(), Refusal> {
    let old = class.file().expect("the class is modifiable");
    let has_same_supertypes = old.super_name() == new.super_name() && old.interface_names().eq(new.interface_names());
    require(has_same_supertypes, Refusal::HierarchyChanged)?;
    require(old.flags() == new.flags(), Refusal::ClassModifiersChanged)?;
    require(relatives(old) == relatives(new) && components(old) == components(new), Refusal::ClassAttributeChanged)?;
    require(fields(old).eq(fields(new)), Refusal::SchemaChanged)?;
    for info in new.methods() {
        let method = class.declared_method(info.name(new), info.descriptor(new)).ok_or(Refusal::MethodAdded)?;
        require(
            method.flags() - AccessFlags::NATIVE == info.flags - AccessFlags::NATIVE,
            Refusal::MethodModifiersChanged,
        )?;
    }
    require(old.methods().len() == new.methods().len(), Refusal::MethodDeleted)
}

fn fields(file: &ClassFile) -> impl Iterator<Item = (&[u8], &[u8], AccessFlags)> {
    file.fields().iter().map(|field| (field.name(file), field.descriptor(file), field.flags))
}

fn components(file: &ClassFile) -> Option<Vec<(&[u8], &[u8])>> {
    Some(file.record_components()?.iter().map(|component| (component.name, component.descriptor)).collect())
}

/// The nest's host, its members, and the permitted subclasses, each sorted by name.
fn relatives(file: &ClassFile) -> [Vec<&[u8]>; 3] {
    let permitted = file.permitted_subclasses().into_iter().flatten().collect();
    [Vec::from_iter(file.nest_host()), file.nest_members().collect(), permitted].map(|indices| {
        let mut names: Vec<_> = indices.into_iter().filter_map(|index| file.class_name(index)).collect();
        names.sort_unstable();
        names
    })
}
