//! Every method that runs from bytecode, and so records classes in its profile.
//!
//! A profile keeps no class loaded. Invariant: a class leaves every profile before it is freed.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::{Class, Method, Thread};

#[derive(Default)]
pub struct ProfiledMethods {
    methods: Mutex<Vec<&'static Method>>,
    /// Held while some of those are out of the list.
    forgetting: Mutex<()>,
}

fn purge(methods: &[&Method], is_unwanted: impl Fn(u32) -> bool) {
    methods.iter().filter_map(|method| method.header.data()).for_each(|data| data.purge(&is_unwanted));
}

impl ProfiledMethods {
    pub(super) fn add(&self, method: &'static Method) {
        self.methods.lock().push(method);
    }

    /// They are valid until the thread's next safepoint.
    pub(super) fn all(&self, _running: &Thread) -> Vec<&'static Method> {
        let _complete = self.forgetting.lock();
        self.methods.lock().clone()
    }

    /// Drops classes, given by their addresses, from the profiles.
    pub(super) fn purge_profiles(&self, is_unwanted: impl Fn(u32) -> bool) {
        let methods = self.methods.lock().clone();
        purge(&methods, is_unwanted);
    }

    /// Drops classes that are being unloaded, and their methods.
    pub(crate) fn forget(&self, dead: &[&Class]) {
        let dead: FxHashSet<u32> = dead.iter().map(|class| class.address()).collect();
        let _forgetting = self.forgetting.lock();
        let mut survivors = std::mem::take(&mut *self.methods.lock());
        survivors.retain(|method| !dead.contains(&method.header.class));
        purge(&survivors, |class| dead.contains(&class));
        let mut methods = self.methods.lock();
        survivors.append(&mut methods);
        *methods = survivors;
    }
}
