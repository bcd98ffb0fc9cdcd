//! The registers of a thread that a signal interrupted.

use libc::{REG_RBP, REG_RIP, ucontext_t};

/// In the kernel's order.
const NAMES: &str = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip";

#[derive(Clone, Copy)]
pub struct Registers([libc::greg_t; 23]);

impl Registers {
    pub fn of(context: &ucontext_t) -> Registers {
        Registers(context.uc_mcontext.gregs)
    }

    pub fn set_pc(context: &mut ucontext_t, pc: usize) {
        context.uc_mcontext.gregs[REG_RIP as usize] = pc as libc::greg_t;
    }

    pub fn pc(&self) -> usize {
        self.0[REG_RIP as usize] as usize
    }

    pub fn frame_pointer(&self) -> usize {
        self.0[REG_RBP as usize] as usize
    }

    pub fn named(&self) -> impl Iterator<Item = (&'static str, libc::greg_t)> {
        NAMES.split(' ').zip(self.0)
    }
}
