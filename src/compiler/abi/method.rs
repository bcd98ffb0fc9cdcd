//! The part of a method that generated code reads, and the data that it runs from.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU16, AtomicU32, AtomicUsize};

use rjvm_classfile::Handler;

use super::{Site, ThreadPointer, VTABLE_OFFSET, ValueType};

/// What the native stub calls. `arguments` points at slot 0 in the native frame, where the stack walk keeps references
/// good. It returns raw bits, with types narrower than int already widened. It throws by leaving an exception pending.
pub type NativeFunction =
    unsafe extern "C" fn(thread: ThreadPointer, method: *const MethodHeader, arguments: *mut u64) -> u64;

/// The start of the runtime's method.
#[repr(C)]
#[derive(Default)]
pub struct MethodHeader {
    /// Where calls go. At first [`Stubs::prepare`](super::Stubs::prepare).
    pub entry: AtomicUsize,
    /// The same as `entry`, except in an intrinsic, whose entry falls back on this.
    pub body: AtomicUsize,
    /// Null until a method with bytecode is prepared.
    pub data: AtomicPtr<MethodData>,
    /// The [`NativeFunction`], once the method's code is [`Stubs::native`](super::Stubs::native).
    pub native: AtomicUsize,
    /// Null until the class is redefined. Then where [`Stubs::forward`](super::Stubs::forward) sends calls.
    pub successor: AtomicPtr<MethodHeader>,
    /// The declaring class.
    pub class: u32,
    /// The index in the vtable or, for a method of an interface, among that interface's methods.
    pub vtable_index: u32,
    /// Counts the receiver.
    pub argument_slots: u16,
    /// The number of the method's intrinsic, or zero.
    pub intrinsic: AtomicU16,
}

impl MethodHeader {
    /// Sends calls to `code`: the interpreter, the native stub or compiled code. An intrinsic keeps its own entry,
    /// and so does a method that has a successor.
    pub fn set_code(&self, code: usize) {
        self.body.store(code, Release);
        if self.intrinsic.load(Acquire) == 0 && self.successor.load(Acquire).is_null() {
            self.entry.store(code, Release);
        }
    }

    /// The execution data, if the method has been prepared.
    pub fn data(&self) -> Option<&MethodData> {
        // SAFETY: the runtime publishes complete data, and frees it only with the method.
        unsafe { self.data.load(Acquire).as_ref() }
    }

    /// Where a class has its implementation of this virtual method.
    pub fn vtable_offset(&self) -> usize {
        VTABLE_OFFSET + 8 * self.vtable_index as usize
    }

    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }
}

/// Everything that the interpreter and the baseline compiler need of a method, and what they learn by running it.
#[repr(C)]
pub struct MethodData {
    /// Counts down at each entry. Below zero, the code calls `tier_up`, which winds it up again.
    pub calls_left: AtomicI32,
    /// Likewise, at each pass through a loop's header.
    pub loops_left: AtomicI32,
    pub(crate) steps_start: usize,
    pub(crate) sites_start: usize,
    /// The bytes from the frame pointer down to the stack pointer, in both the interpreter and baseline code.
    pub frame_size: u32,
    pub max_locals: u16,
    pub max_stack: u16,
    pub result: ValueType,
    pub is_static: bool,
    pub is_synchronized: bool,
    /// Whether the method is synchronized or has `monitorenter`. Only then is the frame's lock depth set.
    pub uses_locks: bool,
    pub(crate) bytecode: Box<[u8]>,
    pub(crate) handlers: Box<[Handler]>,
    /// By bci: the decoded form that the interpreter runs, which also leads to the sites and the counters.
    pub(crate) steps: Box<[u32]>,
    pub(crate) sites: Box<[Site]>,
    pub(crate) counters: Box<[AtomicU32]>,
}

/// How often baseline code went each way at a conditional branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchProfile {
    pub taken: u32,
    pub not_taken: u32,
}

impl MethodData {
    /// The bytecode, free of `jsr` and `ret`. Every bci in a frame or a site refers to it.
    pub fn bytecode(&self) -> &[u8] {
        &self.bytecode
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// The site of the instruction at `bci`, which must be of a kind that has one.
    pub fn site(&self, bci: usize) -> &Site {
        &self.sites[(self.steps[bci] >> 16) as usize]
    }

    /// The counter of one way out of the branch or switch at `bci`.
    pub(crate) fn counter(&self, bci: usize, way: usize) -> &AtomicU32 {
        &self.counters[self.steps[bci + 1] as usize + way]
    }

    /// The profile of the conditional branch at `bci`.
    pub fn branch_profile(&self, bci: usize) -> BranchProfile {
        BranchProfile { taken: self.counter(bci, 0).load(Relaxed), not_taken: self.counter(bci, 1).load(Relaxed) }
    }

    /// How often the switch at `bci` took its `case`-th case or, for `None`, its default.
    pub fn switch_profile(&self, bci: usize, case: Option<usize>) -> u32 {
        self.counter(bci, case.map_or(0, |case| case + 1)).load(Relaxed)
    }

    /// Drops dead classes from the receiver profiles, before their addresses are used again.
    pub fn purge(&self, is_dead: impl Fn(u32) -> bool) {
        self.sites.iter().for_each(|site| site.receivers.purge(&is_dead));
    }
}
