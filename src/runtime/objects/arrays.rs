//! The length and the elements of arrays.

use std::marker::PhantomData;
use std::ptr;

use rjvm_collector::Slot;
use rjvm_compiler::abi::object;

use crate::{Class, Obj, Primitive, Thread};

pub const LENGTH_OFFSET: usize = object::LENGTH as usize;
/// The offset of element 0.
pub const ARRAY_BASE: usize = object::ELEMENTS as usize;

#[inline]
pub fn array_size(class: &Class, length: usize) -> usize {
    (ARRAY_BASE + (length << class.element_shift())).next_multiple_of(8)
}

#[inline]
pub fn length_of(array: rjvm_collector::Obj<'_>) -> usize {
    debug_assert!(super::class_of(array).is_array());
    // SAFETY: an array's length is written once, before anything sees it.
    unsafe { array.as_ptr().add(LENGTH_OFFSET).cast::<u32>().read() as usize }
}

/// The elements of a primitive array.
#[derive(Clone, Copy)]
pub struct Elements<'t, T> {
    start: *mut T,
    length: usize,
    borrow: PhantomData<&'t Thread>,
}

impl<'t, T: Primitive> Elements<'t, T> {
    pub fn len(self) -> usize {
        self.length
    }

    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    pub fn as_ptr(self) -> *mut T {
        self.start
    }

    fn run(self, start: usize, count: usize) -> *mut T {
        assert!(start <= self.length && count <= self.length - start, "outside the array");
        self.start.wrapping_add(start)
    }

    pub fn get(self, index: usize) -> T {
        // SAFETY: `run` checks the bounds.
        unsafe { T::load(self.run(index, 1).cast()) }
    }

    pub fn set(self, index: usize, value: T) {
        // SAFETY: `run` checks the bounds.
        unsafe { value.store(self.run(index, 1).cast()) }
    }

    pub fn copy_from(self, start: usize, values: &[T]) {
        // SAFETY: `run` checks the bounds.
        unsafe { ptr::copy(values.as_ptr(), self.run(start, values.len()), values.len()) }
    }

    pub fn copy_to(self, start: usize, values: &mut [T]) {
        // SAFETY: `run` checks the bounds.
        unsafe { ptr::copy(self.run(start, values.len()), values.as_mut_ptr(), values.len()) }
    }

    pub fn to_vec(self) -> Vec<T> {
        let mut values = vec![T::default(); self.length];
        self.copy_to(0, &mut values);
        values
    }

    /// # Safety
    /// No thread writes to the array during `'t`.
    pub unsafe fn as_slice(self) -> &'t [T] {
        // SAFETY: the array stays where it is during `'t`, and the caller rules out writes.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl<'t> Obj<'t> {
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "{self:?} is no array");
        length_of(self.inner())
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(self.class().header.element_class != 0 && index < length_of(self.inner()));
        ARRAY_BASE + index * size_of::<Slot>()
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        // SAFETY: `element_offset` checks the array's type and bounds.
        unsafe { self.load_ref(self.element_offset(index)) }
    }

    /// Each element of an array of references.
    pub fn object_elements(self) -> impl Iterator<Item = Option<Obj<'t>>> {
        (0..self.length()).map(move |index| self.element(index))
    }

    /// The slots of an array of references.
    #[inline]
    pub(crate) fn slots(self) -> &'t [Slot] {
        assert!(self.class().header.element_class != 0, "{self:?} holds no references");
        // SAFETY: the array has that many slots, and stays where it is during `'t`.
        unsafe { std::slice::from_raw_parts(self.address_at(ARRAY_BASE).cast(), self.length()) }
    }

    /// Stores without checking the value's class.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        // SAFETY: `element_offset` checks the array's type and bounds.
        unsafe { self.store_ref(self.element_offset(index), value) }
    }

    #[inline]
    pub fn elements<T: Primitive>(self) -> Elements<'t, T> {
        let class = self.class();
        assert!(class.is_array() && class.header.element_class == 0 && 1 << class.element_shift() == size_of::<T>());
        Elements { start: self.address_at(ARRAY_BASE).cast(), length: length_of(self.inner()), borrow: PhantomData }
    }
}
