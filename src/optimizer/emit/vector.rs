//! Kernels, on the target's vector instructions. Each step has the vector register of its own number.

use rjvm_classfile::BasicType;
use rjvm_compiler::abi::object;
use rjvm_compiler::masm::{Condition, FLOAT_COUNT, FLOAT_SCRATCH, IntOp, MacroAssembler, SCRATCH, Size, Width};

pub use super::target::vector::BYTES;
use super::target::{align_loop, vector as lanes};
use crate::allocate::Placed;
use crate::ir::{Binary, Kernel, Lanes};

/// Emits `to = left op right`, given the three registers. Only one that cannot reduce may change the scratch register.
pub(super) type Operation = fn(&mut MacroAssembler, u8, u8, u8);

pub fn supports(kernel: &Kernel) -> bool {
    let is_possible = |step: &Lanes| match *step {
        Lanes::Binary(op, ..) | Lanes::Reduce { op, .. } => lanes::operation(op, kernel.element).is_some(),
        _ => true,
    };
    let fits = kernel.steps.len() <= FLOAT_COUNT.into() && !kernel.element.is_reference();
    fits && kernel.steps.iter().all(is_possible) && lanes::is_available()
}

fn apply(masm: &mut MacroAssembler, op: Binary, element: BasicType, [to, left, right]: [u8; 3]) {
    lanes::operation(op, element).expect("the kernel is supported")(masm, to, left, right)
}

/// Runs the kernel from the first input up to the second, which is a whole number of vectors further.
pub fn emit(masm: &mut MacroAssembler, kernel: &Kernel, placed: &Placed) {
    let (element, steps) = (kernel.element, || (0_u8..).zip(kernel.steps.iter().copied()));
    let (position, end, done) = (placed.temporary(0), placed.general(1), masm.new_label());
    let reduction = steps().find_map(|(number, step)| match step {
        Lanes::Reduce { op, input, .. } => Some((number, op, input)),
        _ => None,
    });
    if let Some((.., input)) = reduction {
        masm.mov(placed.result(), placed.operand(input.into()));
    }
    masm.branch(Condition::Equal, Size::U32, placed.general(0), end, done);
    for (number, step) in steps() {
        match step {
            // The first lane alone starts a sum. The other operations don't mind meeting a value twice.
            Lanes::Reduce { op: Binary::Add | Binary::Xor, .. } => lanes::set_first(masm, number, placed.result()),
            Lanes::Broadcast { input } | Lanes::Reduce { input, .. } => {
                masm.mov(SCRATCH, placed.operand(input.into()));
                lanes::broadcast(masm, element, number, SCRATCH);
            }
            _ => {}
        }
    }

    for (bytes, index) in [(position, placed.general(0)), (SCRATCH, end)] {
        masm.load(Size::I32, bytes, index);
        masm.binary(IntOp::ShiftLeft, Width::W64, bytes, element.size().ilog2());
        masm.binary(IntOp::Add, Width::W64, bytes, object::ELEMENTS);
    }
    align_loop(masm);
    let again = masm.here();
    for (number, step) in steps() {
        match step {
            Lanes::Load { array } => lanes::load(masm, number, placed.general(array.into()), position),
            Lanes::Store { array, step } => lanes::store(masm, step, placed.general(array.into()), position),
            Lanes::Binary(op, left, right) => apply(masm, op, element, [number, left, right]),
            Lanes::Reduce { op, step, .. } => apply(masm, op, element, [number, number, step]),
            Lanes::Broadcast { .. } => {}
        }
    }
    masm.binary(IntOp::Add, Width::W64, position, BYTES);
    masm.branch(Condition::Less, Size::Word, position, SCRATCH, again);

    if let Some((total, op, _)) = reduction {
        for half in (element.size().ilog2()..BYTES.ilog2()).rev() {
            lanes::shift_down(masm, FLOAT_SCRATCH.0, total, 1 << half);
            apply(masm, op, element, [total, total, FLOAT_SCRATCH.0]);
        }
        lanes::first(masm, placed.result(), total);
        masm.load(Size::of(element.into()), placed.result(), placed.result());
    }
    lanes::leave(masm);
    masm.bind(done);
}
