//! The state of a `va_list`, and the functions that start one.

#[repr(C)]
pub struct VaState {
    integer_offset: u32,
    float_offset: u32,
    pub stack: *const u64,
    /// Six general registers of 8 bytes, then eight vector registers of 16.
    saved_registers: *const u64,
}

const INTEGERS_END: u32 = 6 * 8;
const FLOATS_END: u32 = INTEGERS_END + 8 * 16;

impl VaState {
    /// Where the next argument of a class is saved, if it came in a register.
    pub fn take_register(&mut self, is_float: bool) -> Option<*const u64> {
        let (offset, end, size) = match is_float {
            true => (&mut self.float_offset, FLOATS_END, 16),
            false => (&mut self.integer_offset, INTEGERS_END, 8),
        };
        (*offset < end)
            .then(|| self.saved_registers.wrapping_byte_add(std::mem::replace(offset, *offset + size) as usize))
    }
}

/// Defines a variadic C function with 3 or 4 fixed parameters. It passes `$target` those and a `VaList` of the rest.
macro_rules! variadic {
    (@register 3) => { "rcx" };
    (@register 4) => { "r8" };
    ($(#[$meta:meta])* $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)?, $fixed:tt, $target:path) => {
        $(#[$meta])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name $(<$generic: $bound>)? () {
            // The frame holds the list at 0 and the saved registers at 32.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
                "movaps [rsp + 80], xmm0; movaps [rsp + 96], xmm1; movaps [rsp + 112], xmm2; movaps [rsp + 128], xmm3",
                "movaps [rsp + 144], xmm4; movaps [rsp + 160], xmm5",
                "movaps [rsp + 176], xmm6; movaps [rsp + 192], xmm7",
                "mov dword ptr [rsp], {integer_offset}",
                "mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]; mov [rsp + 8], rax",
                "lea rax, [rsp + 32]; mov [rsp + 16], rax",
                concat!("mov ", variadic!(@register $fixed), ", rsp"),
                "call {target}",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                integer_offset = const 8 * $fixed,
                target = sym $target,
            )
        }
    };
}
pub(crate) use variadic;
