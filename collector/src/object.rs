//! References and the words that hold them.

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

/// A good reference: its bits are the address of the object. Valid until its thread's next safepoint.
///
/// `Option<Obj>` is one word, with `None` as zero. Two references are equal exactly when their objects are the same.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Obj<'t>(NonZeroU64, PhantomData<&'t ()>);

impl<'t> Obj<'t> {
    /// The reference that a register or a healed root holds. Zero is `None`.
    ///
    /// # Safety
    /// `bits` is zero or a good reference, and the thread passes no safepoint during `'t`.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(|bits| Self(bits, PhantomData))
    }

    /// The colored word.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.get()
    }

    /// The word that stands for `object`, or for null.
    #[inline(always)]
    pub fn bits_of(object: Option<Self>) -> u64 {
        object.map_or(0, Self::bits)
    }

    /// The object's first byte.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut u8 {
        self.bits() as *mut u8
    }

    /// The reference slot `offset` bytes into the object.
    ///
    /// # Safety
    /// The object's [`Shape`](crate::Shape) names a reference at `offset`.
    #[inline(always)]
    pub unsafe fn slot(self, offset: usize) -> &'t Slot {
        // SAFETY: the caller vouches for the offset, and the object stays where it is during `'t`.
        unsafe { Slot::at(self.bits() as usize + offset) }
    }
}

/// A word that holds a reference or null. Its color may be stale, so only a barrier leads from it to the object.
#[derive(Default, Debug)]
#[repr(transparent)]
pub struct Slot(pub(crate) AtomicU64);

impl Slot {
    /// A slot that holds null.
    pub const fn null() -> Self {
        Self(AtomicU64::new(0))
    }

    /// The slot at `address`: in a frame or handle, or in an object through a good view or the permanent one.
    ///
    /// # Safety
    /// During `'a`, the aligned word at `address` holds only null and references that the collector has kept track of.
    #[inline(always)]
    pub unsafe fn at<'a>(address: usize) -> &'a Self {
        // SAFETY: the caller's.
        unsafe { &*(address as *const Self) }
    }

    /// Where the slot is.
    #[inline(always)]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// The colored word as it is, with no barrier.
    #[inline(always)]
    pub fn bits(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    /// Writes a slot outside the heap that the binding's stack hooks heal, such as a handle.
    #[inline(always)]
    pub fn set_root(&self, value: Option<Obj<'_>>) {
        self.0.store(Obj::bits_of(value), Ordering::Release);
    }
}

/// The stable address, in the permanent view, of an object in the immovable space. It doesn't keep the object alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Immovable(NonZeroU64);

impl Immovable {
    /// The inverse of [`address`](Self::address). Zero is `None`.
    ///
    /// # Safety
    /// `address` is zero or came from an `Immovable`.
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonZeroU64::new(address as u64).map(Self)
    }

    pub(crate) fn new(address: u64) -> Self {
        Self(NonZeroU64::new(address).expect("the permanent view has color bits"))
    }

    /// The object's first byte. Its fields may be read and written here, references with the usual barriers.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get() as usize
    }
}
