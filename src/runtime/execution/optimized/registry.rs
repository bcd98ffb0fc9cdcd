//! All optimized code, from its installation until it is freed.
//!
//! Protocol, for whoever breaks an assumption: (1) make the change visible, (2) discard and patch the code that depends
//! on it, (3) handshake with every thread, and only then (4) let the change have its effect. Installation checks its
//! assumptions under the lock that step 2 takes, so code is either checked after step 1 or found in step 2.

use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use rjvm_optimizer::PATCHED_OPCODE;
use rustc_hash::FxHashMap;

use super::assumptions::Subject;
use super::{Optimized, Optimizer, policy};
use crate::execution::code_cache::{Blob, CodeKind, Installed};
use crate::{Class, Handle, Thread, vm};

/// Optimized code in the cache. It stays there while it is in the registry's lists, in use, or on a stack.
#[derive(Clone, Copy)]
pub struct Code {
    pub start: usize,
    pub size: usize,
    pub optimized: &'static Optimized,
}

impl Code {
    fn of(blob: &Blob) -> Code {
        let CodeKind::Optimized(optimized) = &blob.kind else { unreachable!("the optimizer made this code") };
        // SAFETY: every copy is dropped from the lists before the blob is freed.
        let optimized = unsafe { &*std::ptr::from_ref(&**optimized) };
        Code { start: blob.addresses.start, size: blob.addresses.len(), optimized }
    }

    fn patch(self) {
        if !self.optimized.is_patched.swap(true, Release) {
            self.optimized
                .tables
                .patch_points()
                .for_each(|offset| vm().execution.code.patch(self.start + offset, PATCHED_OPCODE));
        }
    }
}

#[derive(Default)]
struct Lists {
    installed: Vec<Installed>,
    /// Freed once every thread has passed a safepoint.
    dead: Vec<Installed>,
    dependents: FxHashMap<Subject, Vec<Code>>,
}

/// Never locked across a safepoint. A method's history may be locked under it.
#[derive(Default)]
pub struct Registry(Mutex<Lists>);

impl Registry {
    /// Takes charge of new code, and has `publish` put it to use if its assumptions and `is_current` still hold.
    pub fn admit(&self, installed: Installed, is_current: impl FnOnce() -> bool, publish: impl FnOnce(Code)) {
        let (code, mut lists) = (Code::of(&installed), self.0.lock());
        if is_current() && code.optimized.assumptions.iter().all(|assumption| assumption.fits_hierarchy()) {
            for assumption in &code.optimized.assumptions {
                let dependents = lists.dependents.entry(assumption.subject()).or_default();
                dependents.extend(dependents.last().is_none_or(|last| last.start != code.start).then_some(code));
            }
            lists.installed.push(installed);
            publish(code);
        }
    }
}

impl Optimizer {
    /// Steps 2 and 3.
    fn invalidate(
        &self,
        t: &mut Thread,
        subjects: impl Iterator<Item = Subject>,
        is_broken: impl Fn(&Optimized) -> bool,
    ) {
        let lists = self.registry.0.lock();
        let dependents = subjects.filter_map(|subject| lists.dependents.get(&subject)).flatten().copied();
        let is_pending =
            |code: &Code| !code.optimized.is_flushed.load(Acquire) && vm().heap.is_live(code.optimized.keeper);
        let broken: Vec<Code> = dependents.filter(|code| is_pending(code) && is_broken(code.optimized)).collect();
        for &code in &broken {
            policy::discard(t, code.optimized, &"an assumption failed");
            code.patch();
        }
        drop(lists);
        if !broken.is_empty() {
            t.scoped(|t| {
                // The handles keep the code installed across the handshake.
                broken
                    .iter()
                    .for_each(|code| _ = crate::Obj::new(t, t.mutator.immovable(code.optimized.keeper)).handle());
                vm().heap.handshake_all(Some(&mut t.mutator), &|_| {});
                broken.iter().for_each(|code| code.optimized.is_flushed.store(true, Release));
            });
        }
    }

    /// A class has joined its supertypes' lists, and has no instance yet.
    pub fn class_defined(&self, t: &mut Thread, class: &'static Class) {
        let subjects = class.ancestry().map(|ancestor| Subject::Class(ancestor.address()));
        self.invalidate(t, subjects, |code| code.assumptions.iter().any(|assumption| assumption.is_broken_by(class)));
    }

    /// A call site has just been given another target.
    pub fn call_site_changed(&self, t: &mut Thread, site: Handle) {
        self.invalidate(t, Subject::of_call_site(site.get(t)).into_iter(), |_| true);
    }

    /// Discards the code that keeps other loaders' classes loaded, so that a full collection can unload them.
    pub fn release_strangers(&self, t: &Thread) {
        let lists = self.registry.0.lock();
        let holders = lists.installed.iter().map(|code| Code::of(code).optimized).filter(|code| code.holds_strangers);
        holders
            .filter(|code| vm().heap.is_live(code.keeper))
            .for_each(|code| policy::discard(t, code, &"its classes may unload"));
    }

    /// Forgets the code whose keepers old marking has missed.
    pub fn unlink_dead(&self) {
        let is_live = |code: Code| vm().heap.is_live(code.optimized.keeper);
        let Lists { installed, dead, dependents } = &mut *self.registry.0.lock();
        dead.extend(installed.extract_if(.., |code| !is_live(Code::of(code))));
        if !dead.is_empty() {
            dependents.retain(|_, codes| {
                codes.retain(|&code| is_live(code));
                !codes.is_empty()
            });
        }
    }

    /// Frees it.
    pub fn purge_dead(&self) {
        drop(std::mem::take(&mut self.registry.0.lock().dead));
    }
}
