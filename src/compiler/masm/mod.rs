//! The portable macro assembler.
//!
//! A target's folder supplies the register roles and the primitive operations, as methods of [`MacroAssembler`].
//! The sequences that know about objects are written once on top of those, in `heap` and `classes`.
//!
//! Invariant: an operation changes only the registers that it is given as results or temporaries, and the scratch
//! registers. A 32-bit operation ignores the upper half of its inputs and zeroes that of its result.
//! Deliberately absent: condition flags. A test and its branch are one operation.

mod classes;
mod heap;
mod operands;
#[cfg(target_arch = "x86_64")]
pub mod x86_64;

use dynasmrt::SimpleAssembler;
use smallvec::SmallVec;

pub use self::classes::Supertype;
pub use self::heap::{Holder, MAX_INLINE_LENGTH};
pub use self::operands::*;
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::registers::*;
use crate::abi::{MachineCode, Relocation, Stub, Stubs};

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

const UNBOUND: u32 = u32::MAX;

/// The four bytes before `end` are to hold the distance from `origin` to `label`.
struct Fixup {
    end: u32,
    origin: u32,
    label: Label,
}

type ColdPath = Box<dyn FnOnce(&mut MacroAssembler)>;

/// A buffer of position-independent code.
pub struct MacroAssembler {
    code: SimpleAssembler,
    labels: Vec<u32>,
    fixups: Vec<Fixup>,
    relocations: Vec<Relocation>,
    cold_paths: Vec<(Label, ColdPath)>,
    pub(crate) stubs: Stubs,
}

impl MacroAssembler {
    pub fn new(stubs: &Stubs) -> Self {
        Self {
            code: SimpleAssembler { ops: Vec::with_capacity(2048) },
            labels: Vec::with_capacity(128),
            fixups: Vec::with_capacity(128),
            relocations: Vec::with_capacity(32),
            cold_paths: Vec::with_capacity(16),
            stubs: stubs.clone(),
        }
    }

    /// The buffer, for a target's own code to append instructions to.
    pub fn raw(&mut self) -> &mut SimpleAssembler {
        &mut self.code
    }

    /// The number of bytes emitted.
    pub fn offset(&self) -> usize {
        self.code.ops.len()
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        debug_assert!(self.label_offset(label).is_none(), "{label:?} is bound twice");
        self.labels[label.0 as usize] = self.offset() as u32;
    }

    /// A new label, bound here.
    pub fn here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    /// Where a label is, once it is bound.
    pub fn label_offset(&self, label: Label) -> Option<usize> {
        Some(self.labels[label.0 as usize]).filter(|&offset| offset != UNBOUND).map(|offset| offset as usize)
    }

    /// Makes the last four bytes emitted the distance from their end to `label`.
    pub fn refer_to(&mut self, label: Label) {
        let end = self.offset() as u32;
        self.fixups.push(Fixup { end, origin: end, label });
    }

    /// Makes the last four bytes emitted the distance from their end to an address outside this code.
    fn refer_outside(&mut self, target: usize) {
        self.relocations.push(Relocation { offset: self.offset() as u32, target });
    }

    /// Binds `table` to data for [`jump_through_table`](Self::jump_through_table).
    pub fn jump_table(&mut self, table: Label, targets: impl IntoIterator<Item = Label>) {
        self.align(4);
        self.bind(table);
        let origin = self.offset() as u32;
        for label in targets {
            self.code.ops.extend([0; 4]);
            self.fixups.push(Fixup { end: self.offset() as u32, origin, label });
        }
    }

    /// The label of code that `emit` writes later, out of line.
    pub fn cold(&mut self, emit: impl FnOnce(&mut Self) + 'static) -> Label {
        let label = self.new_label();
        self.cold_paths.push((label, Box::new(emit)));
        label
    }

    /// Writes the pending cold paths here.
    pub fn emit_cold_paths(&mut self) {
        while let Some((label, emit)) = self.cold_paths.pop() {
            self.bind(label);
            emit(self);
        }
    }

    pub fn finish(mut self) -> MachineCode {
        self.emit_cold_paths();
        for &Fixup { end, origin, label } in &self.fixups {
            let target = self.label_offset(label).expect("a label in use is bound") as u32;
            self.code.ops[end as usize - 4..end as usize].copy_from_slice(&target.wrapping_sub(origin).to_le_bytes());
        }
        MachineCode { bytes: self.code.ops, relocations: self.relocations }
    }

    pub fn call_stub(&mut self, stub: Stub) {
        self.call_near(self.stubs.address(stub));
    }

    pub fn jump_to_stub(&mut self, stub: Stub) {
        self.jump_near(self.stubs.address(stub));
    }

    /// Makes all the moves as if at once. No address among the sources may use a destination.
    pub fn move_all(&mut self, moves: impl IntoIterator<Item = (Reg, Operand)>) {
        let mut copies = SmallVec::<[(Reg, Reg); 12]>::new();
        let mut loads = SmallVec::<[(Reg, Operand); 12]>::new();
        for (to, from) in moves {
            match from {
                Operand::Reg(from) if from == to => {}
                Operand::Reg(from) => copies.push((to, from)),
                _ => loads.push((to, from)),
            }
        }
        while let Some(&(blocked, _)) = copies.first() {
            if let Some(ready) = copies.iter().position(|&(to, _)| copies.iter().all(|&(_, from)| from != to)) {
                let (to, from) = copies.swap_remove(ready);
                self.mov(to, from);
            } else {
                self.mov(SCRATCH, blocked);
                copies.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = SCRATCH);
            }
        }
        loads.into_iter().for_each(|(to, from)| self.mov(to, from));
    }

    /// Puts `values` where a Java call, a runtime entry or [`call_c`](Self::call_c) takes its arguments.
    pub fn pass(&mut self, values: &[Operand]) {
        self.move_all(ARGUMENTS.into_iter().zip(values.iter().copied()));
    }

    /// Emits `body`, and a branch around it that is taken if the comparison holds.
    pub fn unless(
        &mut self,
        condition: Condition,
        size: Size,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
        body: impl FnOnce(&mut Self),
    ) {
        let skip = self.new_label();
        self.branch(condition, size, left, right, skip);
        body(self);
        self.bind(skip);
    }

    /// Runs `body` with `index` at each value from `end - 1` down to `start`. `index` holds `end` at first.
    pub fn count_down(&mut self, index: Reg, start: i32, body: impl FnOnce(&mut Self)) {
        self.unless(Condition::LessOrEqual, Size::Word, index, start, |masm| {
            let again = masm.here();
            masm.binary(IntOp::Sub, Width::W64, index, 1);
            body(masm);
            masm.branch(Condition::Greater, Size::Word, index, start, again);
        });
    }
}

/// Where an argument slot is passed if it is not in a register.
pub fn overflow_slot(slot: usize) -> Address {
    crate::context_field!(overflow_arguments).plus(8 * slot as i32)
}

/// Where an argument slot is passed.
pub fn argument(slot: usize) -> Operand {
    ARGUMENTS.get(slot).map_or_else(|| overflow_slot(slot).into(), |&register| register.into())
}

/// The address of a field of the current thread's [`ThreadContext`](crate::abi::ThreadContext).
#[macro_export]
macro_rules! context_field {
    ($($field:tt)+) => {
        $crate::masm::THREAD.at(::std::mem::offset_of!($crate::abi::ThreadPrefix, context.$($field)+))
    };
}

/// The address of a field of the structure that a register points at: `field!(class, ClassHeader.flags)`.
#[macro_export]
macro_rules! field {
    ($base:expr, $type:ident.$($field:tt)+) => {
        $base.at(::std::mem::offset_of!($type, $($field)+))
    };
}
