//! The classes that have no class file: arrays and primitive types.

use parking_lot::Mutex;
use rjvm_classfile::{AccessFlags, BasicType, descriptor};

use super::{Blueprint, Form, MirrorFields};
use crate::{Class, JavaResult, Thread, throw, vm, well_known};

const FLAGS: AccessFlags = AccessFlags::ABSTRACT.union(AccessFlags::FINAL);

/// Makes publishing an array class and naming it in its component one step. Never held across a safepoint.
static PUBLISHING: Mutex<()> = Mutex::new(());

impl Class {
    pub fn of_primitive(kind: BasicType) -> &'static Class {
        vm().classes.primitives[kind as usize].get().expect("primitive types are made at start")
    }

    pub(crate) fn define_primitive(t: &mut Thread, kind: BasicType) -> JavaResult<()> {
        let boot = vm().boot_loader;
        let blueprint = Blueprint {
            form: Form::Primitive(kind),
            name: kind.name().into(),
            flags: FLAGS | AccessFlags::PUBLIC,
            loader: boot.shared(),
            module: vm().java_base.clone(),
            parent: None,
            interfaces: Vec::new(),
            covariants: Vec::new(),
            is_hidden: false,
            is_privileged: false,
            is_permanent: true,
        };
        let class = vm().classes.create(t, blueprint, MirrorFields::default())?.publish();
        vm().classes.primitives[kind as usize].get_or_init(|| class);
        Ok(())
    }

    /// The class of arrays of this class, if it has been made.
    #[inline]
    pub fn existing_array_class(&self) -> Option<&'static Class> {
        self.lazy.array.get().copied()
    }

    #[inline]
    pub fn array_class(&self, t: &mut Thread) -> JavaResult<&'static Class> {
        self.existing_array_class().map_or_else(|| t.scoped(|t| self.as_static().define_array(t)), Ok)
    }

    #[cold]
    fn define_array(&'static self, t: &mut Thread) -> JavaResult<&'static Class> {
        t.check_stack()?;
        let name = [b"[", self.descriptor().as_slice()].concat();
        if descriptor::dimensions(&name) > descriptor::MAX_DIMENSIONS || self.primitive() == Some(BasicType::Void) {
            throw!(t, IllegalArgumentException);
        }
        let blueprint = Blueprint {
            form: Form::Array(self),
            name,
            flags: FLAGS | self.flags & AccessFlags::PUBLIC,
            loader: self.loader.clone(),
            module: self.module.clone(),
            parent: Some(match self.parent {
                Some(parent) => parent.array_class(t)?,
                None => well_known::OBJECT.load(t)?,
            }),
            interfaces: vec![well_known::CLONEABLE.load(t)?, well_known::SERIALIZABLE.load(t)?],
            covariants: self.secondaries.iter().map(|class| class.array_class(t)).collect::<JavaResult<_>>()?,
            is_hidden: false,
            is_privileged: false,
            is_permanent: self.is_permanent(),
        };
        let candidate = vm().classes.create(t, blueprint, MirrorFields::default())?;
        if !self.is_permanent() {
            self.keep(t, candidate.mirror)?;
        }
        let _publishing = PUBLISHING.lock();
        let array = self.lazy.array.get_or_init(|| candidate.publish());
        if self.primitive().is_none() {
            self.header.array_class.store(array.address(), std::sync::atomic::Ordering::Release);
        }
        Ok(array)
    }
}
