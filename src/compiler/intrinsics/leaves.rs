//! Entries that call a plain Rust function, without the cost of a native frame.

use std::ptr;

use rjvm_collector::{Mutator, Slot};

use super::generate_entry;
use crate::abi::{ClassFlags, ClassHeader, LeafEffect, LibraryLeaf, MachineCode, MethodHeader, Stubs, object};
use crate::masm::{ARGUMENTS, C_FIRST_ARGUMENT, Condition, FRAME, Label, MacroAssembler, Operand, RESULT, STACK, Size};

/// The most elements copied without a poll.
const MAX_LENGTH: usize = 8 << 10;

/// Saves the first `slots` arguments in the entry's frame, and gives the label that restores them and declines.
fn save_arguments(masm: &mut MacroAssembler, slots: usize, declined: Label) -> Label {
    let saved = move || ARGUMENTS.into_iter().take(slots).zip((1..).map(|slot| FRAME.at(-8 * slot)));
    masm.load_address(STACK, FRAME.at(-8 * slots.next_multiple_of(2) as i32));
    saved().for_each(|(register, address)| masm.store(Size::Word, address, register));
    masm.cold(move |masm| {
        saved().for_each(|(register, address)| masm.mov(register, address));
        masm.jump(declined);
    })
}

impl LibraryLeaf {
    /// The code for the `entry` of the method that this stands for, which declines to its `body`. `None` if the
    /// function does not take the method's slots as they are.
    pub fn entry(self, method: &MethodHeader, stubs: &Stubs) -> Option<MachineCode> {
        let slots = Some(method.argument_slots.into()).filter(|&slots| slots <= Self::WORDS)?;
        Some(generate_entry(stubs, |masm, declined| {
            let declined = (self.effect != LeafEffect::Pure).then(|| save_arguments(masm, slots, declined));
            let c_arguments = [C_FIRST_ARGUMENT].into_iter().chain(ARGUMENTS);
            masm.move_all(c_arguments.zip(ARGUMENTS.map(Operand::from)).take(slots));
            masm.call(self.function as usize);
            if let Some(declined) = declined {
                masm.branch(Condition::Equal, Size::Word, RESULT, Self::DECLINED as i64, declined);
            }
        }))
    }
}

/// Emits the body of the entry of `System.arraycopy`.
pub(super) fn array_copy(masm: &mut MacroAssembler, declined: Label) {
    let declined = save_arguments(masm, 5, declined);
    masm.call_c((try_array_copy as *const ()).addr());
    masm.branch(Condition::Equal, Size::U32, RESULT, 0, declined);
}

/// The class of `array` and the address of its element `start`, if it is an array with `length` elements from there.
///
/// # Safety
/// `array` is null or a good reference.
#[inline(always)]
unsafe fn elements<'c>(array: *mut u8, start: u32, length: u32) -> Option<(&'c ClassHeader, *mut u8)> {
    if array.is_null() {
        return None;
    }
    // SAFETY: an object starts with its class, which it keeps loaded, and an array has a length.
    unsafe {
        let class = ClassHeader::at(array.cast::<u32>().read());
        let fits = || {
            u64::from(start) + u64::from(length) <= array.offset(object::LENGTH as isize).cast::<u32>().read().into()
        };
        let offset = object::ELEMENTS as usize + ((start as usize) << class.element_shift);
        (class.flags.contains(ClassFlags::ARRAY) && fits()).then(|| (class, array.add(offset)))
    }
}

/// Copies `length` elements of `from` to the start of `to`. A leaf.
///
/// # Safety
/// Both are good references to arrays of references that have these elements, and `to` can hold whatever `from` can.
/// `thread` is the current thread.
pub unsafe extern "C" fn copy_fitting_references(
    thread: &Mutator,
    from: *mut u8,
    start: u32,
    to: *mut u8,
    length: u32,
) {
    // SAFETY: by this function's contract.
    unsafe {
        let [from, to] = [from, to].map(|array| array.add(object::ELEMENTS as usize).cast::<Slot>());
        thread.copy_references(from.add(start as usize), to, length as usize);
    }
}

/// `System.arraycopy`, if it is short and can't fail. Copies and returns 1, or returns 0 and leaves the whole copy to
/// be done again. A leaf.
///
/// # Safety
/// Both references are null or good, and `thread` is the current thread.
pub unsafe extern "C" fn try_array_copy(
    thread: &Mutator,
    from: *mut u8,
    from_start: u32,
    to: *mut u8,
    to_start: u32,
    length: u32,
) -> u32 {
    // SAFETY: the caller vouches for the references, and both runs have been checked to lie within their arrays.
    unsafe {
        let (Some((from_class, from)), Some((to_class, to))) =
            (elements(from, from_start, length), elements(to, to_start, length))
        else {
            return 0;
        };
        let length = length as usize;
        if length > MAX_LENGTH {
            return 0;
        } else if !ptr::eq(from_class, to_class) {
            return try_converting_copy(thread, from_class, from.cast(), to_class, to.cast(), length);
        } else if from_class.element_class == 0 {
            ptr::copy(from, to, length << from_class.element_shift);
        } else {
            thread.copy_references(from.cast(), to.cast(), length);
        }
    }
    1
}

/// The rest of [`try_array_copy`], for arrays of different classes. It is apart so that the usual copy needs no frame.
///
/// # Safety
/// `from` and `to` each start a run of `length` elements, in arrays of these classes.
#[inline(never)]
unsafe extern "C" fn try_converting_copy(
    thread: &Mutator,
    from_class: &ClassHeader,
    from: *const Slot,
    to_class: &ClassHeader,
    to: *const Slot,
    length: usize,
) -> u32 {
    if from_class.element_class == 0 || to_class.element_class == 0 {
        return 0;
    }
    // SAFETY: both runs hold references, and an object starts with its class.
    unsafe {
        if from_class.is_subtype_of(to_class) {
            thread.copy_references(from, to, length);
            return 1;
        }
        // The arrays differ, so whoever starts again after a misfit only repeats these stores.
        let element = ClassHeader::at(to_class.element_class);
        for index in 0..length {
            let value = thread.load(&*from.add(index));
            if value.is_some_and(|object| !ClassHeader::at(object.as_ptr().cast::<u32>().read()).is_subtype_of(element))
            {
                return 0;
            }
            thread.store(&*to.add(index), value);
        }
    }
    1
}
