//! All optimized code, from its installation until it is freed.
//!
//! Protocol, for whoever breaks an assumption: (1) make the change visible, (2) discard and patch the code that depends
//! on it, (3) handshake with every thread, and only then (4) let the change have its effect. Installation checks its
//! assumptions under the lock that step 2 takes, so code is either checked after step 1 or found in step 2.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use rjvm_collector::Immovable;
use rjvm_optimizer::PATCHED_OPCODE;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assumptions::Subject;
use super::policy::{self, Cause};
use super::{Optimized, Optimizer};
use crate::execution::code_cache::{Blob, CodeKind, Installed};
use crate::{Class, Handle, Method, Thread, vm};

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

    fn may_run(&self) -> bool {
        !self.optimized.is_flushed.load(Acquire) && vm().heap.is_live(self.optimized.keeper)
    }

    fn patch(self) {
        if !self.optimized.is_patched.swap(true, Release) {
            let points = self.optimized.tables.patch_points();
            vm().execution.code.patch(self.start..self.start + self.size, points, PATCHED_OPCODE);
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

impl Lists {
    fn with_strangers(&self) -> impl Iterator<Item = &'static Optimized> {
        self.installed.iter().map(|code| Code::of(code).optimized).filter(|code| !code.strangers.is_empty())
    }

    fn depending_on(&self, subjects: impl Iterator<Item = Subject>) -> impl Iterator<Item = Code> {
        subjects.filter_map(|subject| self.dependents.get(&subject)).flatten().copied().filter(Code::may_run)
    }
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
    /// Where each piece of code is, and its method, which is valid until the thread's next safepoint.
    pub fn methods(&self, _running: &Thread) -> Vec<(Range<usize>, &'static Method)> {
        let lists = self.registry.0.lock();
        let live = lists.installed.iter().map(|installed| Code::of(installed)).filter(Code::may_run);
        live.map(|code| (code.start..code.start + code.size, code.optimized.method)).collect()
    }

    /// Steps 2 and 3, for the code that `find` finds.
    fn invalidate(&self, t: &mut Thread, find: impl FnOnce(&Lists) -> Vec<Code>) {
        let lists = self.registry.0.lock();
        let broken = find(&lists);
        for &code in &broken {
            policy::discard(t, code.optimized, Cause::Assumption, &"an assumption failed");
            code.patch();
        }
        drop(lists);
        if !broken.is_empty() {
            t.scoped(|t| {
                // The handles keep the code installed across the handshake.
                broken
                    .iter()
                    .for_each(|code| _ = crate::Obj::new(t, t.mutator.immovable(code.optimized.keeper)).handle());
                t.handshake_all(|_| {});
                broken.iter().for_each(|code| code.optimized.is_flushed.store(true, Release));
            });
        }
    }

    /// A class has joined its supertypes' lists, and has no instance yet.
    pub fn class_defined(&self, t: &mut Thread, class: &'static Class) {
        let subjects = class.ancestry().map(|ancestor| Subject::Class(ancestor.address()));
        let is_broken = |code: &Code| code.optimized.assumptions.iter().any(|it| it.is_broken_by(class));
        self.invalidate(t, |lists| lists.depending_on(subjects).filter(is_broken).collect());
    }

    /// A call site has just been given another target.
    pub fn call_site_changed(&self, t: &mut Thread, site: Handle) {
        let subject = Subject::of_call_site(site.get(t));
        self.invalidate(t, |lists| lists.depending_on(subject.into_iter()).collect());
    }

    /// The methods of the classes at these addresses have just been given successors.
    pub fn classes_redefined(&self, t: &mut Thread, classes: &FxHashSet<u32>) {
        self.redefinitions.fetch_add(1, Release);
        let is_stale = |code: &Code| code.optimized.parsed.iter().any(|class| classes.contains(class));
        self.invalidate(t, |lists| {
            lists.installed.iter().map(|it| Code::of(it)).filter(Code::may_run).filter(is_stale).collect()
        });
    }

    /// Discards the code that keeps other loaders' classes loaded, so that one full collection can unload them.
    pub fn release_strangers(&self, t: &Thread) {
        let lists = self.registry.0.lock();
        lists
            .with_strangers()
            .filter(|code| vm().heap.is_live(code.keeper))
            .for_each(|code| policy::discard(t, code, Cause::Unloading, &"its classes may unload"));
    }

    /// Old marking has found all else. Shows it the keepers of the code in use that names strangers, and discards the
    /// code that has a class to itself, so that the next marking can unload that.
    pub fn visit_last(&self, is_marked: &dyn Fn(Immovable) -> bool, visit: &mut dyn FnMut(Immovable)) {
        let (lists, mut unneeded) = (self.registry.0.lock(), FxHashSet::default());
        for code in lists.with_strangers().filter(|code| policy::is_in_use(code)) {
            visit(code.keeper);
            if !code.strangers.iter().all(|&mirror| is_marked(mirror)) {
                unneeded.extend(code.strangers.iter().copied().filter(|&mirror| !is_marked(mirror)));
                policy::withdraw(code, Cause::Unloading, &"nothing else needs one of its classes", |_| {});
            }
        }
        drop(lists);
        if !unneeded.is_empty() {
            // SAFETY: a class leaves the profiles before it is freed, which happens after this marking.
            let mirror_of = |class| unsafe { Class::at(class) }.immovable_mirror();
            // Or the next compilation would adopt them again.
            vm().execution.profiled.purge_profiles(|class| unneeded.contains(&mirror_of(class)));
        }
    }

    /// Whether another collection may unload classes that discarded code has kept through the last.
    pub fn has_released_strangers(&self) -> bool {
        self.registry.0.lock().with_strangers().any(|code| !policy::is_in_use(code))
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
