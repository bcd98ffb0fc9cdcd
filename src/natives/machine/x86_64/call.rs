//! Calls to C functions whose signature is known only at run time.
//!
//! A call's registers and stack arguments are one row of words, and a [`Location`] is an index into it:
//!
//! ```text
//!   0    1    2    3    4   5   6     7 .. 15        15 ..
//!   rdi  rsi  rdx  rcx  r8  r9  rax   xmm0 .. xmm7   stack arguments
//! ```
//!
//! The result registers come back in the same row.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::ops::{Index, IndexMut};

use rjvm_classfile::BasicType;
use smallvec::SmallVec;

const INTEGER_ARGUMENTS: u16 = 6;
const RAX: u16 = 6;
const XMM0: u16 = 7;
pub(super) const STACK: u16 = 15;

/// The `type` of a `VMStorage` that is no machine location, and tells the VM about the call instead.
pub(crate) const PLACEHOLDER_STORAGE: i8 = 4;

/// Where an argument or a result travels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Location(pub(super) u16);

impl Location {
    pub(crate) fn of_result(kind: BasicType) -> Location {
        Location(if is_float(kind) { XMM0 } else { RAX })
    }

    /// Decodes the `type` and the `indexOrOffset` of a `VMStorage`. None for the x87 stack and for unusual registers.
    pub(crate) fn of_storage(kind: i8, index: i32) -> Option<Location> {
        /// The hardware's numbers for the general registers of a row.
        const GENERAL: [u16; XMM0 as usize] = [7, 6, 2, 1, 8, 9, 0];
        let index = u16::try_from(index).ok()?;
        match kind {
            0 => GENERAL.iter().position(|&number| number == index).map(|word| Location(word as u16)),
            1 if index < STACK - XMM0 => Some(Location(XMM0 + index)),
            3 if index % 8 == 0 => Some(Location(STACK + index / 8)),
            _ => None,
        }
    }

    /// The words that this result register takes in a return buffer, of which only the first matters.
    pub(crate) fn buffer_words(self) -> usize {
        if self.0 < XMM0 { 1 } else { 2 }
    }

    /// The stack words of a call that has this location among its arguments, at least.
    pub(crate) fn stack_words(self) -> usize {
        usize::from((self.0 + 1).saturating_sub(STACK))
    }
}

fn is_float(kind: BasicType) -> bool {
    matches!(kind, BasicType::Float | BasicType::Double)
}

/// Gives the parameters of a C function their locations, from the left.
#[derive(Default)]
pub(crate) struct ArgumentPlacer {
    integers: u16,
    floats: u16,
    stack: u16,
}

impl ArgumentPlacer {
    pub(crate) fn place(&mut self, kind: BasicType) -> Location {
        let (first, used) = match is_float(kind) {
            true if self.floats < STACK - XMM0 => (XMM0, &mut self.floats),
            false if self.integers < INTEGER_ARGUMENTS => (0, &mut self.integers),
            _ => (STACK, &mut self.stack),
        };
        *used += 1;
        Location(first + *used - 1)
    }
}

const INLINE_WORDS: usize = 22;

/// The words of one call.
pub(crate) struct CallWords(SmallVec<[u64; INLINE_WORDS]>);

impl CallWords {
    #[inline]
    pub(crate) fn new(stack_words: usize) -> CallWords {
        let length = usize::from(STACK) + stack_words;
        CallWords(match length {
            ..=INLINE_WORDS => SmallVec::from_buf_and_len([0; INLINE_WORDS], length),
            _ => SmallVec::from_elem(0, length),
        })
    }

    /// # Safety
    /// `target` is a C function, and the words are valid arguments for it.
    #[inline]
    pub(crate) unsafe fn call(&mut self, target: *const c_void) {
        // SAFETY: by this function's contract; the row has a word for every register.
        unsafe { trampoline(self.0.as_mut_ptr(), self.0.len() - usize::from(STACK), target) }
    }
}

impl Index<Location> for CallWords {
    type Output = u64;

    #[inline]
    fn index(&self, location: Location) -> &u64 {
        &self.0[usize::from(location.0)]
    }
}

impl IndexMut<Location> for CallWords {
    #[inline]
    fn index_mut(&mut self, location: Location) -> &mut u64 {
        &mut self.0[usize::from(location.0)]
    }
}

#[unsafe(naked)]
unsafe extern "C" fn trampoline(words: *mut u64, stack_words: usize, target: *const c_void) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi; push rdi",
        "mov r10, rdi; mov r11, rdx",
        "test rsi, rsi; jz 3f",
        // An odd number of words needs one of padding to keep the stack aligned.
        "test sil, 1; jz 2f",
        "push rax",
        "2: push qword ptr [r10 + 8 * rsi + 112]",
        "dec rsi; jnz 2b",
        "3: mov rdi, [r10]; mov rsi, [r10 + 8]; mov rdx, [r10 + 16]; mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]; mov r9, [r10 + 40]; mov rax, [r10 + 48]",
        "movq xmm0, [r10 + 56]; movq xmm1, [r10 + 64]; movq xmm2, [r10 + 72]; movq xmm3, [r10 + 80]",
        "movq xmm4, [r10 + 88]; movq xmm5, [r10 + 96]; movq xmm6, [r10 + 104]; movq xmm7, [r10 + 112]",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10 + 48], rax; mov [r10 + 16], rdx; movq [r10 + 56], xmm0; movq [r10 + 64], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    /// `snprintf` saves vector registers with aligned stores, so it also checks the stack's alignment.
    #[test]
    fn arguments_spill_to_the_stack_in_order() {
        for pairs in 0..20_u32 {
            let mut buffer = [0_u8; 256];
            let format = "%d %g ".repeat(pairs as usize) + "\0";
            let fixed = [buffer.as_mut_ptr() as u64, 256, format.as_ptr() as u64].map(|bits| (BasicType::Long, bits));
            let rest =
                (0..pairs).flat_map(|n| [(BasicType::Int, n.into()), (BasicType::Double, f64::from(n).to_bits())]);
            let mut placer = ArgumentPlacer::default();
            let placed: Vec<_> = fixed.into_iter().chain(rest).map(|(kind, bits)| (placer.place(kind), bits)).collect();
            let mut words = CallWords::new(placed.iter().map(|(location, _)| location.stack_words()).max().unwrap());
            placed.iter().for_each(|&(location, bits)| words[location] = bits);
            words[Location(RAX)] = 8;
            // SAFETY: the arguments fit the format, and the buffer is as large as stated.
            unsafe { words.call(libc::snprintf as *const c_void) };
            let expected: String = (0..pairs).map(|n| format!("{n} {n} ")).collect();
            assert_eq!(CStr::from_bytes_until_nul(&buffer).unwrap().to_str(), Ok(&*expected));
            assert_eq!(words[Location::of_result(BasicType::Int)] as u32 as usize, expected.len());
        }
    }
}
