//! The state of a `va_list`, and the functions that start one.

#[repr(C)]
pub struct VaState {
    pub stack: *const u64,
    /// The ends of the saved general registers, of 8 bytes each, and of the vector registers, of 16.
    ends: [*const u64; 2],
    /// From each end back to the next argument.
    offsets: [i32; 2],
}

impl VaState {
    /// Where the next argument of a class is saved, if it came in a register.
    pub fn take_register(&mut self, is_float: bool) -> Option<*const u64> {
        let class = usize::from(is_float);
        let offset = Some(self.offsets[class]).filter(|&offset| offset < 0)?;
        self.offsets[class] += 8 << class;
        Some(self.ends[class].wrapping_byte_offset(offset as isize))
    }
}

/// Defines a variadic C function with 3 or 4 fixed parameters. It passes `$target` those and a `VaList` of the rest.
macro_rules! variadic {
    ($(#[$meta:meta])* $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)?, $fixed:tt, $target:path) => {
        $(#[$meta])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name $(<$generic: $bound>)? () {
            // The frame holds the list at 16, the general registers up to 96, and the vector registers up to 224.
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, -224]!",
                ".cfi_def_cfa_offset 224",
                ".cfi_offset x29, -224",
                ".cfi_offset x30, -216",
                "mov x29, sp",
                "str x3, [sp, 56]; stp x4, x5, [sp, 64]; stp x6, x7, [sp, 80]",
                "stp q0, q1, [sp, 96]; stp q2, q3, [sp, 128]; stp q4, q5, [sp, 160]; stp q6, q7, [sp, 192]",
                "add x9, sp, 224; add x10, sp, 96; stp x9, x10, [sp, 16]; str x9, [sp, 32]",
                "mov w9, {integer_offset}; mov w10, -128; stp w9, w10, [sp, 40]",
                concat!("add x", $fixed, ", sp, 16"),
                "bl {target}",
                "ldp x29, x30, [sp], 224",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                integer_offset = const 8 * ($fixed - 8),
                target = sym $target,
            )
        }
    };
}
pub(crate) use variadic;
