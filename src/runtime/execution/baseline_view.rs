//! The VM as the baseline compiler and the intrinsics see it.

use rjvm_compiler::abi::{KnownField, MethodHeader, Site, VmView};

use super::site_linking;
use crate::{Class, Method, vm};

pub struct View;

impl VmView for View {
    fn field_offset(&self, field: KnownField) -> Option<u32> {
        let (class, name) = field.names();
        let field = vm().boot_loader.find_loaded(class.as_bytes())?.field_named(name.as_bytes())?;
        Some(field.offset() as u32)
    }

    fn try_link(&self, method: &MethodHeader, site: &Site) {
        // SAFETY: every header is the start of a method, and this one is being compiled.
        site_linking::try_link(unsafe { Method::from_header(method) }, site);
    }

    fn methods_may_change(&self) -> bool {
        vm().execution.tiering.methods_may_change()
    }

    fn outlives(&self, class: u32, method: &MethodHeader) -> bool {
        // SAFETY: the class comes from a profile, and is freed only after a safepoint that follows its removal.
        class == method.class || unsafe { Class::at(class) }.is_permanent()
    }

    fn select(&self, receiver_class: u32, resolved: &MethodHeader) -> Option<&MethodHeader> {
        // SAFETY: as above, for both.
        let (class, resolved) = unsafe { (Class::at(receiver_class), Method::from_header(resolved)) };
        class.try_select(resolved).map(|selected| &selected.header)
    }
}
