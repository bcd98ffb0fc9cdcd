//! Arrays for native code.
//!
//! `Get<Type>ArrayElements` copies. A critical section pins the array instead: its page stays where it is, and
//! collection goes on around it.

use std::ffi::c_void;
use std::ops::Range;

use jni_sys::{JNI_ABORT, JNI_COMMIT};
use rjvm_runtime::{ARRAY_BASE, Class, Handle, JavaResult, Thread, throw, vm};

use super::references::JniReference;
use super::{allocate_copy, jni_functions, region, report};
use crate::export::Env;
use crate::java_type::JavaType;
use crate::slices::in_slices;

/// The bytes that some elements of a primitive array take.
struct Span {
    array: Handle,
    offset: usize,
    bytes: usize,
}

impl Span {
    fn of(t: &Thread, array: Handle, elements: Range<usize>) -> Span {
        let element = array.class(t).component().and_then(Class::primitive);
        let size = element.expect("native code passed an object that is not an array of primitives").size();
        Span { array, offset: ARRAY_BASE + elements.start * size, bytes: elements.len() * size }
    }

    fn whole(t: &Thread, array: Handle) -> Span {
        Span::of(t, array, 0..array.get(t).length())
    }

    fn region(t: &mut Thread, array: Handle, start: i32, length: i32) -> JavaResult<Span> {
        let limit = array.get(t).length();
        match region(start, length, limit) {
            Some(elements) => Ok(Span::of(t, array, elements)),
            None if length < 0 => throw!(t, ArrayIndexOutOfBoundsException, "Length {length} is negative"),
            None => {
                let end = i64::from(start) + i64::from(length);
                throw!(
                    t,
                    ArrayIndexOutOfBoundsException,
                    "Array region {start}..{end} out of bounds for length {limit}"
                )
            }
        }
    }

    /// Calls `copy` with each slice's address in the array, its offset in the span, and its size.
    fn each_slice(&self, t: &mut Thread, copy: impl Fn(*mut u8, usize, usize)) -> JavaResult<()> {
        in_slices(t, self.bytes, |t, part| {
            copy(self.array.get(t).address_at(self.offset + part.start), part.start, part.len());
            Ok(())
        })
    }

    /// # Safety
    /// `output` has room for the span.
    unsafe fn copy_to(&self, t: &mut Thread, output: *mut u8) -> JavaResult<()> {
        // SAFETY: by this function's contract; the span is inside its array.
        self.each_slice(t, |slice, offset, size| unsafe { slice.copy_to(output.add(offset), size) })
    }

    /// # Safety
    /// `input` holds as many bytes as the span.
    unsafe fn copy_from(&self, t: &mut Thread, input: *const u8) -> JavaResult<()> {
        // SAFETY: by this function's contract; the span is inside its array.
        self.each_slice(t, |slice, offset, size| unsafe { slice.copy_from(input.add(offset), size) })
    }
}

fn checked_index(t: &mut Thread, array: Handle, index: i32) -> JavaResult<usize> {
    let length = array.get(t).length();
    match usize::try_from(index) {
        Ok(index) if index < length => Ok(index),
        _ => throw!(t, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}"),
    }
}

fn store(t: &mut Thread, array: Handle, index: usize, value: Option<Handle>) -> JavaResult<()> {
    let component = array.class(t).component().expect("native code passed an object that is not an array");
    if let Some(class) = value.map(|value| value.class(t)).filter(|class| !class.is_subtype_of(component)) {
        let mut dimensions = std::iter::successors(Some(component), |class| class.component());
        let inner = "[]".repeat(dimensions.clone().count() - 1);
        let element = dimensions.find(|class| !class.is_array()).unwrap_or(component).external_name();
        throw!(
            t,
            ArrayStoreException,
            "type mismatch: can not store {} to {element}[{index}]{inner}",
            class.external_name()
        );
    }
    array.get(t).set_element(index, value.map(|value| value.get(t)));
    Ok(())
}

jni_functions!(
    pub(super) fn get_length(t: &mut Thread, array: Handle) -> JavaResult<i32> {
        Ok(array.get(t).length() as i32)
    }

    pub(super) fn new<T: JavaType>(t: &mut Thread, length: i32) -> JavaResult<Handle> {
        let class = Class::of_primitive(T::TYPE).array_class(t)?;
        t.new_array(class, length)
    }

    pub(super) fn new_of_objects(
        t: &mut Thread,
        length: i32,
        element: &'static Class,
        initial: Option<Handle>,
    ) -> JavaResult<Handle> {
        let class = element.array_class(t)?;
        element.initialize(t)?;
        let array = t.new_array(class, length)?;
        if initial.is_some() {
            for index in 0..length as usize {
                store(t, array, index, initial)?;
                t.poll();
            }
        }
        Ok(array)
    }

    pub(super) fn get_object_element(t: &mut Thread, array: Handle, index: i32) -> JavaResult<Option<Handle>> {
        let index = checked_index(t, array, index)?;
        Ok(array.get(t).element(index).map(|element| element.handle()))
    }

    pub(super) fn set_object_element(
        t: &mut Thread,
        array: Handle,
        index: i32,
        value: Option<Handle>,
    ) -> JavaResult<()> {
        let index = checked_index(t, array, index)?;
        store(t, array, index, value)
    }

    pub(super) fn get_region(
        t: &mut Thread,
        array: Handle,
        start: i32,
        length: i32,
        output: *mut u8,
    ) -> JavaResult<()> {
        // SAFETY: native code passes a buffer that is large enough.
        Span::region(t, array, start, length).and_then(|span| unsafe { span.copy_to(t, output) })
    }

    pub(super) fn set_region(
        t: &mut Thread,
        array: Handle,
        start: i32,
        length: i32,
        input: *const u8,
    ) -> JavaResult<()> {
        // SAFETY: native code passes a buffer that is large enough.
        Span::region(t, array, start, length).and_then(|span| unsafe { span.copy_from(t, input) })
    }

    pub(super) fn get_elements(t: &mut Thread, array: Handle, is_copy: *mut bool) -> JavaResult<*mut u8> {
        let span = Span::whole(t, array);
        // SAFETY: native code passes a valid `is_copy`, and the copy is as large as the span.
        unsafe { allocate_copy(t, span.bytes, is_copy).and_then(|copy| span.copy_to(t, copy).map(|()| copy)) }
    }

    pub(super) fn release_elements(t: &mut Thread, array: Handle, copy: *mut u8, mode: i32) -> JavaResult<()> {
        // SAFETY: `get_elements` made the copy from this array, and native code frees it once.
        unsafe {
            if mode != JNI_ABORT {
                Span::whole(t, array).copy_from(t, copy)?;
            }
            if mode != JNI_COMMIT {
                libc::free(copy.cast());
            }
        }
        Ok(())
    }

    pub(super) fn get_critical(t: &mut Thread, array: Handle, is_copy: *mut bool) -> JavaResult<*mut c_void> {
        // SAFETY: native code passes a valid `is_copy`.
        unsafe { report(is_copy, false) };
        Ok(t.mutator.pin(array.get(t).inner()).wrapping_add(ARRAY_BASE).cast())
    }
);

pub(super) extern "C" fn release_critical(_: Env, _array: JniReference, elements: *mut u8) {
    vm().heap.unpin(elements.wrapping_sub(ARRAY_BASE));
}
