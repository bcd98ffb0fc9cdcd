//! What one instruction's symbolic reference resolved to.
//!
//! Protocol: code that finds a site short of [`SiteState::Linked`] calls `link_site`, and on its return carries on with
//! the site's data, whatever the state. So `link_site` either throws or has called [`Site::link`].
//! Invariant: the data is written before the state, and racing threads write the same data.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use rjvm_classfile::Opcode;

use super::{ClassHeader, MethodHeader, ValueType};

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteState {
    Unlinked,
    /// The data is valid, but the class is still being initialized, so other threads must ask the runtime.
    Guarded,
    Linked,
}

/// How a call finds its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// Calls the resolved method.
    Direct,
    /// Through the receiver's vtable, at the resolved method's `vtable_index`.
    Virtual,
    /// Through the receiver's itable, by the resolved method's `class` and `vtable_index`.
    Interface,
}

/// A site's resolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// `getfield` and `putfield`.
    Field { offset: u32, is_volatile: bool },
    /// `getstatic` and `putstatic`. The address is in the permanent view.
    Static { holder: u32, address: usize, is_volatile: bool },
    /// `new`, `checkcast` and `instanceof`. For `newarray`, `anewarray` and `multianewarray`, the array's class.
    Class(u32),
    /// `ldc`: the raw bits of a primitive, or the address of a barriered slot that holds a reference.
    Constant(u64),
    /// The five `invoke` instructions.
    Call {
        method: *const MethodHeader,
        dispatch: Dispatch,
        /// The address of a barriered slot whose reference is passed after the arguments, or zero.
        appendix: usize,
        /// For `invokestatic`, the class to initialize. For other calls, the interface that the receiver must
        /// implement, where neither the verifier nor the dispatch proves it. Otherwise zero.
        class: u32,
    },
}

/// The link data and profile of a field access, call, `ldc`, allocation, type check or `aastore` (never linked).
#[repr(C)]
#[derive(Default)]
pub struct Site {
    pub(crate) state: AtomicU8,
    pub(crate) is_volatile: AtomicBool,
    /// Whether `checkcast`, `instanceof` or `aastore` met a null.
    pub null_seen: AtomicBool,
    pub opcode: u8,
    /// The type of the field or the constant, or the call's result.
    pub value_type: ValueType,
    /// The operand stack slots that `value_type` takes.
    pub(crate) value_slots: u8,
    /// The slots that a call pops, its receiver included.
    pub argument_slots: u8,
    /// The instruction's length.
    pub(crate) length: u8,
    pub bci: u16,
    /// The index into the constant pool or, for `newarray`, the element type's code.
    pub operand: u16,
    /// A field's offset. For a call: zero if direct, the vtable entry's offset in the class, or [`Self::ITABLE`].
    pub(crate) offset: AtomicU32,
    pub(crate) target: AtomicU64,
    pub(crate) appendix: AtomicU64,
    pub(crate) class: AtomicU32,
    /// The classes that a call or a type check met. Compilers turn it into an inline cache.
    pub receivers: ReceiverProfile,
}

impl Site {
    pub(crate) const ITABLE: u32 = 1;

    pub fn state(&self) -> SiteState {
        [SiteState::Unlinked, SiteState::Guarded, SiteState::Linked][usize::from(self.state.load(Acquire))]
    }

    /// Publishes the resolution. `state` is `Guarded` while the class that the instruction initializes is unfinished.
    ///
    /// # Safety
    /// `link` suits the instruction, and what it names lives as long as the site.
    pub unsafe fn link(&self, link: Link, state: SiteState) {
        let (offset, target, class, is_volatile) = match link {
            Link::Field { offset, is_volatile } => (offset, 0, 0, is_volatile),
            Link::Static { holder, address, is_volatile } => (0, address as u64, holder, is_volatile),
            Link::Class(class) => (0, 0, class, false),
            Link::Constant(bits) => (0, bits, 0, false),
            Link::Call { method, dispatch, appendix, class } => {
                // SAFETY: the caller vouches for the method.
                let method = unsafe { &*method };
                let offset = match dispatch {
                    Dispatch::Direct => 0,
                    Dispatch::Virtual => method.vtable_offset() as u32,
                    Dispatch::Interface => Self::ITABLE,
                };
                self.appendix.store(appendix as u64, Relaxed);
                (offset, method.address() as u64, class, false)
            }
        };
        self.offset.store(offset, Relaxed);
        self.target.store(target, Relaxed);
        self.class.store(class, Relaxed);
        self.is_volatile.store(is_volatile, Relaxed);
        self.state.fetch_max(state as u8, Release);
    }

    /// The resolution, if code may rely on it without a guard.
    pub fn final_link(&self) -> Option<Link> {
        let is_final = match (self.state(), self.class.load(Relaxed)) {
            (SiteState::Unlinked, _) | (SiteState::Guarded, 0) => false,
            // SAFETY: what a site is linked to lives as long as the site.
            (SiteState::Guarded, class) => unsafe { ClassHeader::at(class) }.is_initialized(),
            (SiteState::Linked, _) => true,
        };
        is_final.then(|| self.resolution())?
    }

    /// How often a call or a type check has run while profiled, roughly. Nulls are not counted.
    pub fn executions(&self) -> u32 {
        self.receivers.rows().fold(self.receivers.others(), |sum, (_, count)| sum.saturating_add(count))
    }

    /// The resolution, if the site is linked or guarded. Read [`state`](Self::state) first to tell which.
    pub fn resolution(&self) -> Option<Link> {
        use Opcode::*;
        if self.state() == SiteState::Unlinked {
            return None;
        }
        let (offset, target, class) = (self.offset.load(Relaxed), self.target.load(Relaxed), self.class.load(Relaxed));
        let is_volatile = self.is_volatile.load(Relaxed);
        Some(match Opcode::ALL[usize::from(self.opcode)] {
            Ldc | LdcW | Ldc2W => Link::Constant(target),
            Getstatic | Putstatic => Link::Static { holder: class, address: target as usize, is_volatile },
            Getfield | Putfield => Link::Field { offset, is_volatile },
            Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic => Link::Call {
                method: std::ptr::with_exposed_provenance(target as usize),
                dispatch: match offset {
                    0 => Dispatch::Direct,
                    Self::ITABLE => Dispatch::Interface,
                    _ => Dispatch::Virtual,
                },
                appendix: self.appendix.load(Relaxed) as usize,
                class,
            },
            _ => Link::Class(class),
        })
    }
}

/// The first two classes met at a site, with counts. Updates race, so counts are approximate.
///
/// It does not keep the classes loaded.
#[repr(C)]
#[derive(Default)]
pub struct ReceiverProfile {
    pub(crate) classes: [AtomicU32; 2],
    pub(crate) counts: [AtomicU32; 2],
    pub(crate) others: AtomicU32,
}

impl ReceiverProfile {
    /// The recorded classes and their counts.
    pub fn rows(&self) -> impl Iterator<Item = (u32, u32)> {
        let rows = self.classes.iter().zip(&self.counts);
        rows.map(|(class, count)| (class.load(Relaxed), count.load(Relaxed))).filter(|&(class, _)| class != 0)
    }

    /// How often the site met a class that has no row or, if it has no receiver to record, how often it ran.
    pub fn others(&self) -> u32 {
        self.others.load(Relaxed)
    }

    pub(super) fn purge(&self, is_dead: &impl Fn(u32) -> bool) {
        for (row, count) in self.classes.iter().zip(&self.counts) {
            let class = row.load(Relaxed);
            if class != 0 && is_dead(class) {
                count.store(0, Relaxed);
                row.store(0, Relaxed);
            }
        }
    }
}
