//! What an intrinsic sees of its call, whether it runs as a builtin or as a leaf.
//!
//! Arrays are lent as slices until the next poll. Java code may race on an array, or pass one array twice, so an
//! intrinsic must stay in bounds whatever it reads: it indexes only by its arguments.

use std::ops::Range;

use rjvm_compiler::abi::object;
use rjvm_runtime::{Arguments, Class, Exception, JavaResult, Obj, Thread, Thrown, Value, class_of};

use super::short::Short;
use crate::slices::SLICE_BYTES;

/// Why an intrinsic gave up.
pub(super) enum Stop {
    NullArray,
    OutOfBounds,
    /// An exception is pending or, in a leaf, the thread must poll.
    Interrupted,
}

impl From<Thrown> for Stop {
    fn from(_: Thrown) -> Stop {
        Stop::Interrupted
    }
}

impl Stop {
    pub(super) fn throw(self, t: &mut Thread) -> Thrown {
        match self {
            Stop::NullArray => t.throw_plain(Exception::NullPointerException),
            Stop::OutOfBounds => t.throw_plain(Exception::ArrayIndexOutOfBoundsException),
            Stop::Interrupted => Thrown,
        }
    }
}

/// By default, the bits of the method's result.
pub(super) type Outcome<T = u64> = Result<T, Stop>;

pub(super) const VOID: Outcome = Ok(0);

pub(super) fn int(value: i32) -> Outcome {
    Ok(u64::from(value as u32))
}

/// An index as an `int`, or -1.
pub(super) fn found(index: Option<usize>) -> Outcome {
    int(index.map_or(-1, |index| index as i32))
}

/// Runs an intrinsic's general code in a function of its own, so that its short path saves no registers.
#[inline(never)]
pub(super) fn aside<R>(general: impl FnOnce() -> R) -> R {
    general()
}

/// A way to read an array.
pub(super) trait View {
    type Item: Copy + Eq + 'static;
    /// How many of the array's elements make an item.
    const ELEMENTS: usize = 1;
}

macro_rules! views {
    ($($name:ident: $item:ty),*) => {$(
        pub(super) struct $name;

        impl View for $name {
            type Item = $item;
        }
    )*};
}

views!(Bytes: u8, Chars: u16, Ints: u32, Longs: u64);

/// The characters in the `byte[]` of a string that is not Latin-1.
pub(super) struct Utf16;

impl View for Utf16 {
    type Item = u16;
    const ELEMENTS: usize = 2;
}

/// # Safety
/// `array` is null, or a good reference to an array of the view's type that stays in place during `'a`.
#[inline(always)]
unsafe fn items<'a, V: View>(array: u64) -> Outcome<&'a mut [V::Item]> {
    let array = std::ptr::NonNull::new(array as *mut u8).ok_or(Stop::NullArray)?;
    // SAFETY: by this function's contract.
    unsafe {
        let length = array.offset(object::LENGTH as isize).cast::<u32>().read() as usize / V::ELEMENTS;
        Ok(std::slice::from_raw_parts_mut(array.offset(object::ELEMENTS as isize).cast().as_ptr(), length))
    }
}

/// The items of an array that a field of the view's type holds.
pub(super) fn items_of<V: View>(array: Option<Obj<'_>>) -> Outcome<&mut [V::Item]> {
    let fits = |class: &Class| class.is_array() && V::ELEMENTS << class.element_shift() == size_of::<V::Item>();
    assert!(array.is_none_or(|array| fits(array.class())));
    // SAFETY: the items are of that size. The reference borrows its thread, so the array stays in place.
    unsafe { items::<V>(array.map_or(0, Obj::raw)) }
}

#[allow(clippy::mut_from_ref, reason = "the heap is shared, and the borrow only rules out a poll")]
pub(super) trait Call: Sized {
    fn raw(&self, slot: usize) -> u64;

    /// Null, or a reference that is good until the next poll.
    fn reference(&self, slot: usize) -> u64;

    fn poll(&mut self) -> Outcome<()>;

    /// An `int` that is an index or a length. If negative, it is beyond the end of every array.
    #[inline(always)]
    fn index(&self, slot: usize) -> usize {
        self.raw(slot) as u32 as usize
    }

    /// An `int` that is a number of items, so that a negative one means none.
    #[inline(always)]
    fn count(&self, slot: usize) -> usize {
        (self.raw(slot) as i32).max(0) as usize
    }

    #[inline(always)]
    fn array<V: View>(&self, slot: usize) -> Outcome<&mut [V::Item]> {
        // SAFETY: a table row pairs the view with a descriptor that has such an array there. The borrow rules out a
        // poll.
        unsafe { items::<V>(self.reference(slot)) }
    }

    /// Whether an argument that is some array is a `byte[]`.
    fn holds_bytes(&self, slot: usize) -> bool {
        // SAFETY: the reference is good, and the borrow rules out a poll.
        let array = unsafe { rjvm_collector::Obj::from_bits(self.reference(slot)) };
        array.is_some_and(|array| class_of(array).name() == b"[B")
    }

    /// The `part` of an array, counted from `start`.
    #[inline(always)]
    fn items<V: View>(&self, slot: usize, start: usize, part: &Range<usize>) -> Outcome<&mut [V::Item]> {
        self.array::<V>(slot)?.get_mut(start + part.start..start + part.end).ok_or(Stop::OutOfBounds)
    }

    /// Like [`items`](Self::items), where the start is the argument after the array.
    #[inline(always)]
    fn run<V: View>(&self, slot: usize, part: &Range<usize>) -> Outcome<&mut [V::Item]> {
        self.items::<V>(slot, self.index(slot + 1), part)
    }

    /// `count` items from `start`, if they are few. Otherwise, or if they don't exist, it is the general code's turn.
    #[inline(always)]
    fn short<V: View>(&self, slot: usize, start: usize, count: usize) -> Option<Short<'_>> {
        // SAFETY: the items are an array's.
        unsafe { Short::new(self.items::<V>(slot, start, &(0..count)).ok()?) }
    }

    /// Calls `work` on consecutive parts of `0..length`, with polls between, until it has an answer.
    #[inline(always)]
    fn search_by<R>(
        &mut self,
        step: usize,
        length: usize,
        mut work: impl FnMut(&mut Self, Range<usize>) -> Outcome<Option<R>>,
    ) -> Outcome<Option<R>> {
        let mut start = 0;
        while start < length {
            if start != 0 {
                self.poll()?;
            }
            if let Some(answer) = work(self, start..length.min(start + step))? {
                return Ok(Some(answer));
            }
            start += step;
        }
        Ok(None)
    }

    /// The first index in `0..length` that `find` reports, relative to its part.
    #[inline(always)]
    fn position(
        &mut self,
        length: usize,
        find: impl Fn(&Self, &Range<usize>) -> Outcome<Option<usize>>,
    ) -> Outcome<Option<usize>> {
        self.search_by(SLICE_BYTES, length, |call, part| Ok(find(call, &part)?.map(|index| part.start + index)))
    }

    /// Calls `work` on all of `0..length`, in parts of `step`.
    #[inline(always)]
    fn each_part(
        &mut self,
        step: usize,
        length: usize,
        mut work: impl FnMut(&mut Self, &Range<usize>) -> Outcome<()>,
    ) -> Outcome<()> {
        self.search_by(step, length, |call, part| work(call, &part).map(|()| None::<()>)).map(drop)
    }
}

pub(super) struct BuiltinCall<'t> {
    pub(super) t: &'t mut Thread,
    pub(super) args: Arguments,
}

impl BuiltinCall<'_> {
    pub(super) fn this(&self) -> Obj<'_> {
        self.args.this().get(self.t)
    }

    /// Runs an intrinsic whose result is no reference.
    #[inline(always)]
    pub(super) fn finish(mut self, intrinsic: impl FnOnce(&mut Self) -> Outcome) -> JavaResult<Value> {
        let bits = intrinsic(&mut self).map_err(|stop| stop.throw(self.t))?;
        // SAFETY: the result is no reference.
        Ok(unsafe { Value::from_bits(self.t, self.args.method().return_type(), bits) })
    }
}

impl Call for BuiltinCall<'_> {
    #[inline(always)]
    fn raw(&self, slot: usize) -> u64 {
        self.args.raw(slot)
    }

    #[inline(always)]
    fn reference(&self, slot: usize) -> u64 {
        self.args.handle(slot).map_or(0, |handle| handle.get(self.t).raw())
    }

    fn poll(&mut self) -> Outcome<()> {
        self.t.poll();
        Ok(())
    }
}

/// Makes a builtin of an intrinsic.
macro_rules! builtin {
    ($intrinsic:expr) => {
        |t, args| $crate::intrinsics::call::BuiltinCall { t, args }.finish($intrinsic)
    };
}
pub(super) use builtin;

pub(super) struct LeafCall([u64; 6]);

impl LeafCall {
    /// # Safety
    /// The slots are the arguments of a call on this thread, which is attached and running.
    #[inline(always)]
    pub(super) unsafe fn new(slots: [u64; 6]) -> LeafCall {
        LeafCall(slots)
    }
}

impl Call for LeafCall {
    #[inline(always)]
    fn raw(&self, slot: usize) -> u64 {
        self.0[slot]
    }

    #[inline(always)]
    fn reference(&self, slot: usize) -> u64 {
        self.0[slot]
    }

    /// A leaf cannot stop, so it goes on unless another thread waits for this one.
    #[inline(always)]
    fn poll(&mut self) -> Outcome<()> {
        // SAFETY: compiled code called us, and it holds no borrow of its thread.
        let is_wanted = unsafe { Thread::current() }.is_none_or(|t| t.mutator.is_poll_armed());
        if is_wanted { Err(Stop::Interrupted) } else { Ok(()) }
    }
}
