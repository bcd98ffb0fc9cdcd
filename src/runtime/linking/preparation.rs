//! Linking a class (JVMS 5.4): verification, and the loader constraints that its overriding methods imply.
//!
//! Both steps give the same outcome each time, so racing threads simply each take them.

use super::loader_agreement::constrain_selection;
use super::verification::verify;
use crate::classes::State;
use crate::{Class, JavaResult, Method, Thread};

impl Class {
    #[inline]
    pub fn link(&self, t: &mut Thread) -> JavaResult<()> {
        if self.is_linked() { Ok(()) } else { t.scoped(|t| self.as_static().link_now(t)) }
    }

    fn link_now(&'static self, t: &mut Thread) -> JavaResult<()> {
        t.check_stack()?;
        self.super_class().iter().chain(self.interfaces()).try_for_each(|supertype| supertype.link(t))?;
        if self.file().is_some_and(|file| !file.is_trusted()) {
            verify(t, self)?;
        }
        if !self.loader().is_boot() && !self.is_interface() {
            self.constrain_overriders(t)?;
        }
        self.advance(State::Linked);
        Ok(())
    }

    fn constrain_overriders(&self, t: &mut Thread) -> JavaResult<()> {
        let inherited = self.super_class().map_or(&[][..], Class::vtable);
        for (&overridden, &method) in inherited.iter().zip(self.vtable()).filter(|(old, new)| old != new) {
            constrain_selection(t, self, method, overridden)?;
        }
        for interface in self.all_interfaces().filter(|interface| !self.ancestry_shares_loader(interface)) {
            for declared in interface.methods().iter().filter(|it| it.is_virtual() && names_foreign_class(it)) {
                self.try_select(declared).map_or(Ok(()), |method| constrain_selection(t, self, method, declared))?;
            }
        }
        Ok(())
    }

    /// Whether every class that could implement a method of `interface` for this one has that interface's loader.
    fn ancestry_shares_loader(&self, interface: &Class) -> bool {
        let mut supertypes = self.ancestry().chain(self.all_interfaces());
        supertypes.all(|class| class.loader() == interface.loader() || class.super_class().is_none())
    }
}

/// Whether the descriptor has a class outside `java.*`, which is where loaders can disagree.
fn names_foreign_class(method: &Method) -> bool {
    let types = method.descriptor().split_inclusive(|&byte| byte == b';').filter(|part| part.ends_with(b";"));
    types.filter_map(|part| part.splitn(2, |&byte| byte == b'L').nth(1)).any(|name| !name.starts_with(b"java/"))
}
