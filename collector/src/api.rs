//! The heap, its threads and their barriers.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::mem::offset_of;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;

use crate::*;

/// Objects above this size never move, and are never allocated in a TLAB.
pub const MAX_SMALL_SIZE: usize = 256 << 10;

/// A heap with its collector threads. `caller` is always the current thread's mutator, if it is attached.
pub struct Heap {}

impl Heap {
    /// Reserves the heap. Memory is committed, and threads are started, on demand.
    pub fn new(config: Config, binding: &'static dyn Binding) -> Result<&'static Heap, HeapError> {
        unimplemented!()
    }
    /// The settings, with sizes rounded.
    pub fn config(&self) -> &Config {
        unimplemented!()
    }
    /// Current usage and totals.
    pub fn statistics(&self) -> Statistics {
        unimplemented!()
    }
    /// Changes the size that the collector tries to stay under.
    pub fn set_soft_max_size(&self, size: usize) {
        unimplemented!()
    }
    /// Runs a full collection that starts after this call, and waits for it.
    pub fn collect(&self, caller: Option<&mut Mutator>, cause: Cause) {
        unimplemented!()
    }
    /// Asks for an old cycle, and returns at once.
    pub fn request_old_cycle(&self, cause: Cause) {
        unimplemented!()
    }
    /// False only for an object that old marking found dead, from Mark End until [`Binding::purge_dead`] returns.
    pub fn is_live(&self, object: Immovable) -> bool {
        unimplemented!()
    }
    /// The attached threads.
    pub fn mutators(&self) -> Vec<MutatorRef> {
        unimplemented!()
    }
    /// Runs `action` once for `target`, at a safepoint of its: on that thread, or on this one while it is held
    /// blocked. [`Binding::heal_top`] has run. Waits for it, and returns false if the target has detached.
    /// `action` is under the same rules as the hooks of [`Binding`]. The target may be the caller.
    pub fn handshake(
        &self,
        caller: Option<&mut Mutator>,
        target: &MutatorRef,
        action: &mut (dyn FnMut(&Mutator) + Send),
    ) -> bool {
        unimplemented!()
    }
    /// Handshakes with every attached thread, the caller included, without stopping them all at once.
    pub fn handshake_all(&self, caller: Option<&mut Mutator>, action: &(dyn Fn(&Mutator) + Sync)) {
        unimplemented!()
    }
    /// Runs `action` on this thread while every mutator and worker is stopped. `name` is for the safepoint log.
    pub fn stop_the_world<R>(
        &self,
        caller: Option<&mut Mutator>,
        name: &'static str,
        action: impl FnOnce(&World<'_>) -> R,
    ) -> R {
        unimplemented!()
    }
    /// Lends barriers to a thread that is not attached, such as a compiler. Pauses wait until `action` returns, so it is
    /// under the same rules as the hooks of [`Binding`]. Calls don't nest, and a running mutator makes none.
    pub fn with_access<R>(&self, action: impl FnOnce(&Access) -> R) -> R {
        unimplemented!()
    }
    /// Ends one [`Access::pin`], given the address that it returned.
    pub fn unpin(&self, address: *mut u8) {
        unimplemented!()
    }
}

/// Proof that the world is stopped. Dereferences to an [`Access`].
pub struct World<'h>(&'h Access);

impl Deref for World<'_> {
    type Target = Access;
    fn deref(&self) -> &Access {
        self.0
    }
}

impl World<'_> {
    /// Shows `visit` each attached thread, with its whole stack healed.
    pub fn for_each_mutator(&self, visit: &mut dyn FnMut(&Mutator)) {
        unimplemented!()
    }
    /// Shows `visit` each strongly reachable object, once.
    pub fn visit_reachable(&self, visit: &mut dyn FnMut(Obj<'_>)) {
        unimplemented!()
    }
}

/// Names an attached thread to other threads. Stays valid after it detaches.
#[derive(Clone, PartialEq, Eq)]
pub struct MutatorRef(std::sync::Arc<()>);

impl MutatorRef {
    /// The bytes that the thread has allocated, to within its current TLAB's unused part.
    pub fn allocated_bytes(&self) -> u64 {
        unimplemented!()
    }
}

/// An application thread. A runtime embeds it at offset 0 of its own thread. Dereferences to its [`Access`].
#[repr(C)]
pub struct Mutator {
    limit: AtomicUsize,
    top: Cell<u64>,
    end: Cell<u64>,
    access: Access,
    _pinned: PhantomPinned,
}

impl Deref for Mutator {
    type Target = Access;
    fn deref(&self) -> &Access {
        &self.access
    }
}

/// Offsets of the 64-bit words that generated code reads. All but the limit change only at the thread's safepoints.
impl Mutator {
    /// Call [`poll`](Self::poll) if the stack pointer is below this, unsigned: the stack limit, or all ones when armed.
    pub const LIMIT_OFFSET: usize = offset_of!(Self, limit);
    /// The next free byte of the TLAB, as a good young reference. Memory from here to the end is zero.
    pub const TLAB_TOP_OFFSET: usize = offset_of!(Self, top);
    /// The end of the TLAB: an object fits if `top + size <= end`. Both are zero when there is no TLAB.
    pub const TLAB_END_OFFSET: usize = offset_of!(Self, end);
    /// A loaded reference with any of these bits needs [`load_slow`] or [`load_weak_slow`].
    pub const BAD_MASK_OFFSET: usize = offset_of!(Self, access.bad);
    /// The three young colors. Never changes. A store needs [`remember_slow`] if the value has one and the holder none.
    pub const YOUNG_MASK_OFFSET: usize = offset_of!(Self, access.young);
    /// The three old colors. Never changes. An address in the permanent view counts as old.
    pub const OLD_MASK_OFFSET: usize = offset_of!(Self, access.old);
    /// Masks an address in any view to its offset in the heap. Never changes.
    pub const OFFSET_MASK_OFFSET: usize = offset_of!(Self, access.offset);
    /// The address of the remembered set. [`remember_slow`] can be skipped if bit `(slot & offset_mask) >> 3` is set,
    /// counted from the low end of little-endian words.
    pub const REMEMBERED_OFFSET: usize = offset_of!(Self, access.remembered);
}

impl Mutator {
    /// A thread that is not attached yet.
    pub fn new(heap: &'static Heap) -> Self {
        unimplemented!()
    }
    /// Joins the heap as a running thread, waiting for any pause to end. From here on, the hooks are called for it.
    ///
    /// # Safety
    /// `self` stays at this address until [`detach`](Self::detach).
    pub unsafe fn attach(&mut self) {
        unimplemented!()
    }
    /// Leaves the heap. The thread is running; afterwards no hook or handshake touches it.
    pub fn detach(&mut self) {
        unimplemented!()
    }
    /// A name for this attached thread, for handshakes.
    pub fn reference(&self) -> MutatorRef {
        unimplemented!()
    }
    /// Sets what the limit word holds while no poll is armed. Zero at first.
    pub fn set_stack_limit(&self, limit: usize) {
        unimplemented!()
    }
    /// What the limit word holds while no poll is armed.
    pub fn stack_limit(&self) -> usize {
        unimplemented!()
    }
    /// Whether a poll would have anything to do.
    pub fn is_poll_armed(&self) -> bool {
        unimplemented!()
    }
    /// A safepoint: answers any pause or handshake. One load and compare if there is none.
    pub fn poll(&mut self) {
        unimplemented!()
    }
    /// Stops counting as a running thread, before native code or a wait. One atomic operation.
    ///
    /// Until [`leave_blocked`](Self::leave_blocked), the thread must not touch the heap (pinned and immovable
    /// primitives aside), its barriers, or anything that the stack hooks or a handshake may touch.
    pub fn enter_blocked(&mut self) {
        unimplemented!()
    }
    /// Runs again: a safepoint. One atomic operation if nothing happened meanwhile.
    pub fn leave_blocked(&mut self) {
        unimplemented!()
    }
    /// Whether the thread is between `enter_blocked` and `leave_blocked`.
    pub fn is_blocked(&self) -> bool {
        unimplemented!()
    }
    /// Runs `wait` in the blocked state.
    pub fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        unimplemented!()
    }
    /// Allocates `size` zeroed bytes, a multiple of 8, in the young generation. May stall and collect. `initialize`
    /// writes whatever [`Binding::shape`] reads, with no safepoint before the return.
    pub fn allocate(&mut self, size: usize, initialize: impl FnOnce(Obj<'_>)) -> Result<Obj<'_>, OutOfMemory> {
        unimplemented!()
    }
    /// Allocates from the TLAB if the object fits there, with no safepoint.
    pub fn try_allocate(&self, size: usize, initialize: impl FnOnce(Obj<'_>)) -> Option<Obj<'_>> {
        unimplemented!()
    }
    /// Like [`allocate`](Self::allocate), for an old object of any size that never moves. It dies like any other, so
    /// the caller roots it before its next safepoint.
    pub fn allocate_immovable(
        &mut self,
        size: usize,
        initialize: impl FnOnce(Obj<'_>),
    ) -> Result<Immovable, OutOfMemory> {
        unimplemented!()
    }
    /// The bytes that this thread has allocated, exactly.
    pub fn allocated_bytes(&self) -> u64 {
        unimplemented!()
    }
}

/// One thread's right to use references: the barriers, and the healer of roots. Nothing here reaches a safepoint.
#[repr(C)]
pub struct Access {
    bad: Cell<u64>,
    young: u64,
    old: u64,
    offset: u64,
    remembered: Cell<usize>,
}

impl Access {
    /// The heap that this thread belongs to.
    pub fn heap(&self) -> &'static Heap {
        unimplemented!()
    }
    /// Counts the flips that this thread has seen. Frames healed under an equal count are still good.
    pub fn epoch(&self) -> u64 {
        unimplemented!()
    }
    /// The load barrier, with acquire ordering. The slot may be in the heap or outside it.
    pub fn load(&self, slot: &Slot) -> Option<Obj<'_>> {
        unimplemented!()
    }
    /// Stores, with release ordering, into a slot of a heap object.
    pub fn store(&self, slot: &Slot, value: Option<Obj<'_>>) {
        unimplemented!()
    }
    /// Sequentially consistent compare-and-swap on a slot of a heap object. Returns what the slot held.
    pub fn compare_exchange(&self, slot: &Slot, expected: Option<Obj<'_>>, new: Option<Obj<'_>>) -> Option<Obj<'_>> {
        unimplemented!()
    }
    /// Sequentially consistent exchange on a slot of a heap object.
    pub fn swap(&self, slot: &Slot, new: Option<Obj<'_>>) -> Option<Obj<'_>> {
        unimplemented!()
    }
    /// Loads the referent slot of a soft, weak or phantom reference: null if the referent was found dead.
    pub fn load_weak(&self, slot: &Slot) -> Option<Obj<'_>> {
        unimplemented!()
    }
    /// Whether a referent slot holds `object`, without keeping the referent alive.
    pub fn refers_to(&self, slot: &Slot, strength: Strength, object: Option<Obj<'_>>) -> bool {
        unimplemented!()
    }
    /// Clears a referent slot. A reference whose referent was already found dead is still enqueued.
    pub fn clear_referent(&self, slot: &Slot) {
        unimplemented!()
    }
    /// Copies `count` references between heap objects, with both barriers. The runs may overlap. Never polls, so the
    /// caller splits long copies.
    ///
    /// # Safety
    /// `from` and `to` each start a run of `count` reference slots.
    pub unsafe fn copy_references(&self, from: *const Slot, to: *const Slot, count: usize) {
        unimplemented!()
    }
    /// Copies the bytes of `from`, starting at offset `start`, into the fresh object `to`, with both barriers.
    ///
    /// # Safety
    /// The objects have the same shape, `start` is a multiple of 8, and no other thread knows `to`.
    pub unsafe fn copy_contents(&self, from: Obj<'_>, to: Obj<'_>, start: usize) {
        unimplemented!()
    }
    /// Makes a root good. Null is left alone, and the low three bits are kept, so the word may carry a tag.
    pub fn heal(&self, slot: &Slot) {
        unimplemented!()
    }
    /// Keeps an immovable object alive, if the old generation is marking: the edge from a frame to its class.
    pub fn mark_immovable(&self, object: Immovable) {
        unimplemented!()
    }
    /// A good reference to an immovable object that [is live](Heap::is_live), which keeps it alive.
    pub fn immovable(&self, object: Immovable) -> Obj<'_> {
        unimplemented!()
    }
    /// The object's address in the permanent view. It holds while the object can't move.
    pub fn permanent_address(&self, object: Obj<'_>) -> *mut u8 {
        unimplemented!()
    }
    /// Keeps `object` where it is until [`Heap::unpin`], and returns its permanent address. Holds up no cycle. The
    /// caller keeps the object reachable.
    pub fn pin(&self, object: Obj<'_>) -> *mut u8 {
        unimplemented!()
    }
    /// Whether `object` is in the young generation.
    pub fn is_young(&self, object: Obj<'_>) -> bool {
        unimplemented!()
    }
}

/// The load barrier's slow path, for generated code: loads `slot` again, heals it, and returns the good reference or
/// null. A leaf: it never polls.
pub extern "C" fn load_slow(thread: &Mutator, slot: &Slot) -> u64 {
    unimplemented!()
}
/// Like [`load_slow`], for the referent slot of a soft or weak reference.
pub extern "C" fn load_weak_slow(thread: &Mutator, slot: &Slot) -> u64 {
    unimplemented!()
}
/// The store barrier's slow path, for generated code: remembers an old object's slot. A leaf: it never polls.
pub extern "C" fn remember_slow(thread: &Mutator, slot: &Slot) {
    unimplemented!()
}

/// A strong root outside the heap, at a stable address. Dropping it frees the slot, on any thread.
pub struct Global(NonNull<Slot>);
// SAFETY: the slot is atomic.
unsafe impl Send for Global {}
// SAFETY: the slot is atomic.
unsafe impl Sync for Global {}

impl Global {
    /// A new root that holds `value`.
    pub fn new(access: &Access, value: Option<Obj<'_>>) -> Self {
        unimplemented!()
    }
    /// The object.
    pub fn get<'t>(&self, access: &'t Access) -> Option<Obj<'t>> {
        unimplemented!()
    }
    /// Replaces the object.
    pub fn set(&self, access: &Access, value: Option<Obj<'_>>) {
        unimplemented!()
    }
    /// Replaces the object, and returns the previous one.
    pub fn swap<'t>(&self, access: &'t Access, value: Option<Obj<'_>>) -> Option<Obj<'t>> {
        unimplemented!()
    }
    /// The slot, which [`Access::load`] and generated load barriers may read.
    pub fn slot(&self) -> &Slot {
        unimplemented!()
    }
    /// The slot's address, a multiple of 8. The root lives until `from_raw` takes it back.
    pub fn into_raw(self) -> NonNull<Slot> {
        unimplemented!()
    }
    /// # Safety
    /// `slot` came from [`into_raw`](Self::into_raw), and only one of the values made from it is dropped.
    pub unsafe fn from_raw(slot: NonNull<Slot>) -> Self {
        Self(slot)
    }
}

/// A root of phantom strength outside the heap, at a stable address. Dropping it frees the slot, on any thread.
pub struct WeakGlobal(Global);

impl WeakGlobal {
    /// A new root that holds `value` until it dies.
    pub fn new(access: &Access, value: Option<Obj<'_>>) -> Self {
        unimplemented!()
    }
    /// The object, kept alive, or `None` if it has died.
    pub fn get<'t>(&self, access: &'t Access) -> Option<Obj<'t>> {
        unimplemented!()
    }
    /// Whether the root holds `object`, without keeping its own alive.
    pub fn refers_to(&self, access: &Access, object: Option<Obj<'_>>) -> bool {
        unimplemented!()
    }
    /// Whether the collector has cleared the root.
    pub fn is_cleared(&self) -> bool {
        unimplemented!()
    }
    /// The slot's address, a multiple of 8. The root lives until `from_raw` takes it back.
    pub fn into_raw(self) -> NonNull<Slot> {
        unimplemented!()
    }
    /// # Safety
    /// `slot` came from [`into_raw`](Self::into_raw), and only one of the values made from it is dropped.
    pub unsafe fn from_raw(slot: NonNull<Slot>) -> Self {
        Self(Global(slot))
    }
}
