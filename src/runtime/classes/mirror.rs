//! The `java.lang.Class` object of a class. It is immovable, and holds the class's static fields.

use std::ptr;

use rjvm_collector::{self as collector, Immovable};

use crate::{Class, Handle, JavaResult, KnownField, Obj, Primitive, Ref, Thread, vm};

const HOLDER: &str = "java/lang/Class";
static VM_CLASS: KnownField<i64> = KnownField::new(HOLDER, "vmclass");
static VM_SELF: KnownField<Ref> = KnownField::new(HOLDER, "vmself");
static LOADER: KnownField<Ref> = KnownField::new(HOLDER, "classLoader");
static MODULE: KnownField<Ref> = KnownField::new(HOLDER, "module");
static COMPONENT: KnownField<Ref> = KnownField::new(HOLDER, "componentType");
static PROTECTION_DOMAIN: KnownField<Ref> = KnownField::new(HOLDER, "protectionDomain");
static CLASS_DATA: KnownField<Ref> = KnownField::new(HOLDER, "classData");
static MODIFIERS: KnownField<u16> = KnownField::new(HOLDER, "modifiers");
static PRIMITIVE: KnownField<bool> = KnownField::new(HOLDER, "primitive");

/// What the definer of a class puts in its mirror.
#[derive(Clone, Copy, Default)]
pub struct MirrorFields {
    pub protection_domain: Option<Handle>,
    pub class_data: Option<Handle>,
}

/// The class that a mirror stands for.
#[inline]
pub fn class_of_mirror(mirror: collector::Obj<'_>) -> &'static Class {
    let offset = VM_CLASS.offset_in(crate::objects::class_of(mirror));
    // SAFETY: the field is set as the mirror is allocated, and the class is freed only after the mirror has died.
    unsafe { Class::at(i64::load(mirror.as_ptr().add(offset)) as u32) }
}

impl Obj<'_> {
    /// The class that this mirror stands for.
    #[inline]
    pub fn as_class(self) -> &'static Class {
        assert!(self.class().layout.is_mirror, "{self:?} is no class");
        class_of_mirror(self.inner())
    }
}

impl Class {
    #[inline]
    pub fn immovable_mirror(&self) -> Immovable {
        // SAFETY: the address came from the collector.
        unsafe { Immovable::from_address(self.header.mirror) }.expect("a published class has a mirror")
    }

    #[inline]
    pub fn mirror<'t>(&self, thread: &'t Thread) -> Obj<'t> {
        Obj::new(thread, thread.mutator.immovable(self.immovable_mirror()))
    }

    pub fn protection_domain(&self, thread: &Thread) -> Option<Handle> {
        self.mirror(thread).get_handle(&PROTECTION_DOMAIN)
    }

    /// `mirror_class` is `java.lang.Class`.
    #[inline]
    pub(crate) fn mirror_size(&self, mirror_class: &Class) -> usize {
        mirror_class.instance_size().max(self.layout.statics_end as usize)
    }

    /// Gives the mirror to a class that no other thread knows yet. Only the returned handle keeps it alive.
    pub(super) fn make_mirror(&self, t: &mut Thread, fields: MirrorFields) -> JavaResult<Handle> {
        let mirror_class = vm().classes.mirror_class().expect("java.lang.Class is defined");
        let link = VM_CLASS.offset_in(mirror_class);
        // SAFETY: the memory is that of a new mirror.
        let fill = |mirror: *mut u8| unsafe { i64::from(self.address()).store(mirror.add(link)) };
        let (place, handle) = t.new_immovable(mirror_class, self.mirror_size(mirror_class), None, fill)?;
        let class = ptr::with_exposed_provenance_mut::<Class>(self.address() as usize);
        // SAFETY: no other thread reads the header yet.
        unsafe {
            (*class).header.mirror = place.address();
            (*class).header.mirror_slot = place.address() + VM_SELF.offset_in(mirror_class);
        }
        let mirror = handle.get(t);
        mirror.set_ref(&VM_SELF, Some(mirror));
        mirror.set_handle(&LOADER, self.loader.object(t));
        mirror.set_handle(&MODULE, self.module.object(t));
        mirror.set_ref(&COMPONENT, self.component().map(|component| component.mirror(t)));
        mirror.set_handle(&PROTECTION_DOMAIN, fields.protection_domain);
        mirror.set_handle(&CLASS_DATA, fields.class_data);
        mirror.set(&MODIFIERS, self.modifiers());
        mirror.set(&PRIMITIVE, self.primitive().is_some());
        Ok(handle)
    }

    /// For the classes that were loaded before their module had an object.
    pub(crate) fn set_mirror_module(&self, module: Obj<'_>) {
        self.mirror(module.thread()).set_ref(&MODULE, Some(module));
    }
}
