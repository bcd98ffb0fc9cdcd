//! References to objects, and access to their fields.

use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence};

use rjvm_classfile::BasicType;
use rjvm_collector::{self as collector, Slot};

use super::class_of;
use crate::{Class, Field, Handle, KnownField, Ref, Thread, Value};

/// An object that passed the barrier. Valid for as long as its thread stays borrowed, so not across a safepoint.
#[derive(Clone, Copy)]
pub struct Obj<'t> {
    inner: collector::Obj<'t>,
    thread: &'t Thread,
}

impl PartialEq for Obj<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.inner == other.inner
    }
}

impl fmt::Debug for Obj<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:#x}", self.class(), self.raw())
    }
}

/// A Rust type that stands for one of Java's primitive types. Java code may race on any field, so access is atomic.
pub trait Primitive: Copy + Default + 'static {
    const TYPE: BasicType;

    /// # Safety
    /// `at` is an aligned field or element of this type.
    unsafe fn load(at: *mut u8) -> Self;

    /// # Safety
    /// As for [`load`](Self::load).
    unsafe fn store(self, at: *mut u8);
}

macro_rules! primitives {
    ($($type:ty: $kind:ident in $atomic:ty, $decode:expr, $encode:expr;)*) => {$(
        impl Primitive for $type {
            const TYPE: BasicType = BasicType::$kind;

            #[inline]
            unsafe fn load(at: *mut u8) -> Self {
                // SAFETY: the caller's.
                $decode(unsafe { <$atomic>::from_ptr(at.cast()) }.load(Ordering::Acquire))
            }

            #[inline]
            unsafe fn store(self, at: *mut u8) {
                // SAFETY: the caller's.
                unsafe { <$atomic>::from_ptr(at.cast()) }.store($encode(self), Ordering::Release)
            }
        }
    )*};
}

primitives! {
    bool: Boolean in AtomicU8, |bits| bits != 0, u8::from;
    u8: Byte in AtomicU8, u8::from, u8::from;
    i8: Byte in AtomicU8, u8::cast_signed, i8::cast_unsigned;
    u16: Char in AtomicU16, u16::from, u16::from;
    i16: Short in AtomicU16, u16::cast_signed, i16::cast_unsigned;
    i32: Int in AtomicU32, u32::cast_signed, i32::cast_unsigned;
    i64: Long in AtomicU64, u64::cast_signed, i64::cast_unsigned;
    f32: Float in AtomicU32, f32::from_bits, f32::to_bits;
    f64: Double in AtomicU64, f64::from_bits, f64::to_bits;
}

impl<'t> Obj<'t> {
    #[inline]
    pub fn new(thread: &'t Thread, inner: collector::Obj<'t>) -> Obj<'t> {
        Obj { inner, thread }
    }

    /// # Safety
    /// `bits` is null or a reference that is good for `thread`.
    #[inline]
    pub unsafe fn from_raw(thread: &'t Thread, bits: u64) -> Option<Obj<'t>> {
        // SAFETY: the caller vouches for the bits, and the borrow of the thread rules out a safepoint.
        unsafe { collector::Obj::from_bits(bits) }.map(|inner| Obj { inner, thread })
    }

    /// Reads a slot, in the heap or outside it, through the load barrier.
    #[inline]
    pub fn load(thread: &'t Thread, slot: &Slot) -> Option<Obj<'t>> {
        thread.mutator.load(slot).map(|inner| Obj { inner, thread })
    }

    /// The reference as the collector knows it.
    #[inline]
    pub fn inner(self) -> collector::Obj<'t> {
        self.inner
    }

    #[inline]
    pub fn thread(self) -> &'t Thread {
        self.thread
    }

    #[inline]
    pub fn raw(self) -> u64 {
        self.inner.bits()
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        class_of(self.inner)
    }

    #[inline]
    pub fn handle(self) -> Handle {
        self.thread.new_handle(self)
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The bytes that the object takes in the heap.
    pub fn size(self) -> usize {
        crate::heap_binding::shape_of(self.inner).size
    }

    #[inline]
    pub fn address_at(self, offset: usize) -> *mut u8 {
        self.inner.as_ptr().wrapping_add(offset)
    }

    #[inline]
    pub fn get<T: Primitive>(self, field: &KnownField<T>) -> T {
        // SAFETY: a known field's offset is that of a field of this type in the object's class.
        unsafe { T::load(self.address_at(field.offset_in(self.class()))) }
    }

    #[inline]
    pub fn set<T: Primitive>(self, field: &KnownField<T>, value: T) {
        // SAFETY: as in `get`.
        unsafe { value.store(self.address_at(field.offset_in(self.class()))) }
    }

    #[inline]
    pub fn get_ref(self, field: &KnownField<Ref>) -> Option<Obj<'t>> {
        // SAFETY: as in `get`.
        unsafe { self.load_ref(field.offset_in(self.class())) }
    }

    #[inline]
    pub fn set_ref(self, field: &KnownField<Ref>, value: Option<Obj<'_>>) {
        // SAFETY: as in `get`.
        unsafe { self.store_ref(field.offset_in(self.class()), value) }
    }

    #[inline]
    pub fn get_handle(self, field: &KnownField<Ref>) -> Option<Handle> {
        self.get_ref(field).map(Obj::handle)
    }

    #[inline]
    pub fn set_handle(self, field: &KnownField<Ref>, value: Option<Handle>) {
        self.set_ref(field, value.and_then(|value| value.try_get(self.thread)));
    }

    /// Takes the weak barrier, since reflection, JNI and Unsafe can name a referent.
    ///
    /// # Safety
    /// The object has a reference at `offset`.
    #[inline]
    pub unsafe fn load_ref(self, offset: usize) -> Option<Obj<'t>> {
        // SAFETY: the caller's.
        self.thread.mutator.load_weak(unsafe { self.inner.slot(offset) }).map(|inner| Obj::new(self.thread, inner))
    }

    /// # Safety
    /// The object has a reference at `offset`.
    #[inline]
    pub unsafe fn store_ref(self, offset: usize, value: Option<Obj<'_>>) {
        // SAFETY: the caller's.
        self.thread.mutator.store(unsafe { self.inner.slot(offset) }, value.map(Obj::inner));
    }

    /// Returns what the slot held.
    ///
    /// # Safety
    /// The object has a reference at `offset`.
    pub unsafe fn compare_exchange_ref(
        self,
        offset: usize,
        expected: Option<Obj<'_>>,
        new: Option<Obj<'_>>,
    ) -> Option<Obj<'t>> {
        // SAFETY: the caller's.
        let slot = unsafe { self.inner.slot(offset) };
        let witness = self.thread.mutator.compare_exchange(slot, expected.map(Obj::inner), new.map(Obj::inner));
        witness.map(|inner| Obj::new(self.thread, inner))
    }

    /// Reads a field of this instance, or a static field of the class whose mirror this is.
    #[inline(always)]
    pub fn read(self, field: &Field) -> Value {
        self.assert_has(field);
        // SAFETY: the object has the field.
        unsafe { self.read_at(field.offset(), field.basic_type()) }
    }

    #[inline(always)]
    pub fn write(self, field: &Field, value: Value) {
        self.assert_has(field);
        // SAFETY: the object has the field.
        unsafe { self.write_at(field.offset(), field.basic_type(), value) };
        if field.is_volatile() {
            fence(Ordering::SeqCst);
        }
    }

    #[inline(always)]
    fn assert_has(self, field: &Field) {
        let has = if field.is_static() { self.as_class() == field.class() } else { self.is_instance_of(field.class()) };
        assert!(has, "{self:?} has no field {field}");
    }

    /// # Safety
    /// The object has a field or element of type `kind` at `offset`.
    #[inline(always)]
    pub unsafe fn read_at(self, offset: usize, kind: BasicType) -> Value {
        let at = self.address_at(offset);
        // SAFETY: the caller's.
        unsafe {
            match kind {
                BasicType::Boolean => bool::load(at).into(),
                BasicType::Byte => i8::load(at).into(),
                BasicType::Char => u16::load(at).into(),
                BasicType::Short => i16::load(at).into(),
                BasicType::Int => i32::load(at).into(),
                BasicType::Long => i64::load(at).into(),
                BasicType::Float => f32::load(at).into(),
                BasicType::Double => f64::load(at).into(),
                BasicType::Reference => self.load_ref(offset).map(Obj::handle).into(),
                BasicType::Void => Value::Void,
            }
        }
    }

    /// # Safety
    /// As for [`read_at`](Self::read_at).
    #[inline(always)]
    pub unsafe fn write_at(self, offset: usize, kind: BasicType, value: Value) {
        let at = self.address_at(offset);
        // SAFETY: the caller's.
        unsafe {
            match kind {
                BasicType::Boolean => (value.int() & 1 != 0).store(at),
                BasicType::Byte => (value.int() as i8).store(at),
                BasicType::Char | BasicType::Short => (value.int() as i16).store(at),
                BasicType::Int => value.int().store(at),
                BasicType::Long => value.long().store(at),
                BasicType::Float => value.float().store(at),
                BasicType::Double => value.double().store(at),
                BasicType::Reference => self.store_ref(offset, value.object().and_then(|it| it.try_get(self.thread))),
                BasicType::Void => {}
            }
        }
    }
}
