//! Memory for the C functions that upcalls are.
//!
//! Thunks come by the block: identical code that is written once and then made executable, and after it as much data,
//! which stays writable. So no page is ever both, and the kernel readies the instruction cache for a page that has
//! never been executable. Freed thunks are reused, and blocks are never unmapped.

use std::ffi::c_void;
use std::num::NonZeroUsize;

use nix::sys::mman::{self, MapFlags, ProtFlags};
use parking_lot::Mutex;

use crate::machine::{THUNK_BYTES, ThunkData, thunk_code};

/// The size of a block's code, and of its data. A multiple of every page size.
const HALF_BLOCK: usize = 64 * 1024;

static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The addresses of a new block's thunks.
fn map_block() -> nix::Result<impl Iterator<Item = usize>> {
    const SIZE: NonZeroUsize = NonZeroUsize::new(2 * HALF_BLOCK).unwrap();
    // SAFETY: the mapping is new, so nothing else uses it.
    let start = unsafe {
        let writable = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        let block = mman::mmap_anonymous(None, SIZE, writable, MapFlags::MAP_PRIVATE)?;
        std::slice::from_raw_parts_mut(block.cast().as_ptr(), HALF_BLOCK / THUNK_BYTES)
            .fill(thunk_code(HALF_BLOCK as u32));
        mman::mprotect(block, HALF_BLOCK, ProtFlags::PROT_READ | ProtFlags::PROT_EXEC)?;
        block.as_ptr() as usize
    };
    Ok((start..start + HALF_BLOCK).step_by(THUNK_BYTES))
}

fn data_of(thunk: usize) -> *mut ThunkData {
    (thunk + HALF_BLOCK) as *mut ThunkData
}

/// The address of a C function that calls the [`Callback`](crate::machine::Callback) at `this`. None if memory is out.
pub(super) fn allocate(this: *const c_void) -> Option<usize> {
    let mut free = FREE.lock();
    if free.is_empty() {
        free.extend(map_block().ok()?);
    }
    // SAFETY: the thunk was free, so its data is ours.
    free.pop().inspect(|&thunk| unsafe { data_of(thunk).write(ThunkData::new(this)) })
}

/// Returns the `this` of the thunk.
///
/// # Safety
/// `thunk` came from [`allocate`], and is neither freed nor called again.
pub(super) unsafe fn free(thunk: usize) -> *const c_void {
    // SAFETY: by this function's contract.
    let data = unsafe { data_of(thunk).replace(ThunkData::new(std::ptr::null())) };
    FREE.lock().push(thunk);
    data.this
}

#[cfg(test)]
mod tests {
    use rjvm_classfile::BasicType;

    use super::*;
    use crate::machine::{ArgumentPlacer, Callback, CallbackWords, Location};

    #[repr(C)]
    struct Adder(Callback, f64);

    /// Adds seven integers, of which one is on the stack, and a double, to the adder's own number.
    unsafe extern "C" fn add(this: *const c_void, words: &mut CallbackWords) {
        let mut placer = ArgumentPlacer::default();
        // SAFETY: the test passes an adder and those arguments.
        let sum = unsafe {
            let integers: u64 = (0..7).map(|_| words.argument(placer.place(BasicType::Long))).sum();
            (*this.cast::<Adder>()).1
                + integers as f64
                + f64::from_bits(words.argument(placer.place(BasicType::Double)))
        };
        words.set_result(Location::of_result(BasicType::Double), sum.to_bits());
    }

    #[test]
    fn each_thunk_reaches_its_own_data() {
        let adders: Vec<_> = (0..HALF_BLOCK / THUNK_BYTES + 2).map(|index| Adder(add, index as f64)).collect();
        let thunks: Vec<_> = adders.iter().map(|adder| allocate(std::ptr::from_ref(adder).cast()).unwrap()).collect();
        for (adder, thunk) in adders.iter().zip(thunks) {
            // SAFETY: `add` expects this signature, and the thunk is not used after it is freed.
            unsafe {
                let call =
                    std::mem::transmute::<usize, extern "C" fn(u64, u64, u64, u64, u64, u64, u64, f64) -> f64>(thunk);
                assert_eq!(call(1, 2, 3, 4, 5, 6, 7, 0.5), adder.1 + 28.5);
                assert_eq!(free(thunk), std::ptr::from_ref(adder).cast());
            }
        }
    }
}
