//! Kernels, in AVX2. Each step has the vector register of its own number.

// The assembler's macro converts each register number to the type that it has already.
#![allow(clippy::useless_conversion)]

use rjvm_classfile::BasicType::{self, Byte, Char, Double, Float, Int, Long, Short};
use rjvm_compiler::abi::object;
use rjvm_compiler::masm::{Condition, FLOAT_COUNT, FLOAT_SCRATCH, IntOp, MacroAssembler, Reg, SCRATCH, Size, Width};

use crate::allocate::Placed;
use crate::ir::Binary::{self, *};
use crate::ir::{Kernel, Lanes};

pub const BYTES: usize = 32;

type Operation = fn(&mut MacroAssembler, u8, u8, u8);

fn operation(op: Binary, element: BasicType) -> Option<Operation> {
    macro_rules! table {
        ($($op:pat, $element:pat => $mnemonic:ident;)*) => {
            Some(match (op, element) {
                $(($op, $element) => |masm, to, left, right| emit!(masm; $mnemonic Ry(to), Ry(left), Ry(right)),)*
                _ => return None,
            })
        };
    }
    table! {
        Add, Byte => vpaddb; Add, Short | Char => vpaddw; Add, Int => vpaddd; Add, Long => vpaddq;
        Sub, Byte => vpsubb; Sub, Short | Char => vpsubw; Sub, Int => vpsubd; Sub, Long => vpsubq;
        Mul, Short | Char => vpmullw; Mul, Int => vpmulld; Min, Int => vpminsd; Max, Int => vpmaxsd;
        And, _ => vpand; Or, _ => vpor; Xor, _ => vpxor;
        Shl, Int => vpsllvd; Shr, Int => vpsravd; Ushr, Int => vpsrlvd; Shl, Long => vpsllvq; Ushr, Long => vpsrlvq;
        Add, Float => vaddps; Sub, Float => vsubps; Mul, Float => vmulps; Div, Float => vdivps;
        Add, Double => vaddpd; Sub, Double => vsubpd; Mul, Double => vmulpd; Div, Double => vdivpd;
    }
}

pub fn supports(kernel: &Kernel) -> bool {
    let is_possible = |step: &Lanes| match *step {
        Lanes::Binary(op, ..) | Lanes::Reduce { op, .. } => operation(op, kernel.element).is_some(),
        _ => true,
    };
    let fits = kernel.steps.len() <= FLOAT_COUNT.into() && !kernel.element.is_reference();
    fits && kernel.steps.iter().all(is_possible) && is_x86_feature_detected!("avx2")
}

fn broadcast(masm: &mut MacroAssembler, element: BasicType, to: u8, from: Reg) {
    emit!(masm; vmovq Rx(to), Rq(from));
    match element.size() {
        1 => emit!(masm; vpbroadcastb Ry(to), Rx(to)),
        2 => emit!(masm; vpbroadcastw Ry(to), Rx(to)),
        4 => emit!(masm; vpbroadcastd Ry(to), Rx(to)),
        _ => emit!(masm; vpbroadcastq Ry(to), Rx(to)),
    }
}

/// Runs the kernel from the first input up to the second, which is a whole number of vectors further.
pub fn emit(masm: &mut MacroAssembler, kernel: &Kernel, placed: &Placed) {
    let (element, steps) = (kernel.element, || (0_u8..).zip(kernel.steps.iter().copied()));
    let apply = |masm: &mut MacroAssembler, op, to, left, right| {
        operation(op, element).expect("the kernel is supported")(masm, to, left, right)
    };
    let (position, end, done) = (placed.temporary(0), placed.general(1), masm.new_label());
    let reduction =
        steps().find_map(
            |(number, step)| if let Lanes::Reduce { op, input, .. } = step { Some((number, op, input)) } else { None },
        );
    if let Some((.., input)) = reduction {
        masm.mov(placed.result(), placed.operand(input.into()));
    }
    masm.branch(Condition::Equal, Size::U32, placed.general(0), end, done);
    for (number, step) in steps() {
        match step {
            // The first lane alone starts a sum. The other operations don't mind meeting a value twice.
            Lanes::Reduce { op: Add | Xor, .. } => emit!(masm; vmovq Rx(number), Rq(placed.result())),
            Lanes::Broadcast { input } | Lanes::Reduce { input, .. } => {
                masm.mov(SCRATCH, placed.operand(input.into()));
                broadcast(masm, element, number, SCRATCH);
            }
            _ => {}
        }
    }

    let shift = element.size().ilog2();
    for (bytes, index) in [(position, placed.general(0)), (SCRATCH, end)] {
        masm.load(Size::I32, bytes, index);
        masm.binary(IntOp::ShiftLeft, Width::W64, bytes, shift);
    }
    super::align_loop(masm);
    let again = masm.here();
    for (number, step) in steps() {
        let base = |array: u8| placed.general(array.into());
        match step {
            Lanes::Load { array } => {
                emit!(masm; vmovdqu Ry(number), [BYTE Rq(base(array)) + Rq(position) + object::ELEMENTS as i8])
            }
            Lanes::Store { array, step } => {
                emit!(masm; vmovdqu [BYTE Rq(base(array)) + Rq(position) + object::ELEMENTS as i8], Ry(step))
            }
            Lanes::Binary(op, left, right) => apply(masm, op, number, left, right),
            Lanes::Reduce { op, step, .. } => apply(masm, op, number, number, step),
            Lanes::Broadcast { .. } => {}
        }
    }
    masm.binary(IntOp::Add, Width::W64, position, BYTES);
    masm.branch(Condition::Less, Size::Word, position, SCRATCH, again);

    if let Some((total, op, _)) = reduction {
        let other = FLOAT_SCRATCH.0;
        emit!(masm; vextracti128 Rx(other), Ry(total), 1);
        apply(masm, op, total, total, other);
        for bytes in [8, 4].into_iter().filter(|&bytes| bytes >= element.size()) {
            emit!(masm; vpsrldq Rx(other), Rx(total), BYTE bytes as i8);
            apply(masm, op, total, total, other);
        }
        emit!(masm; vmovq Rq(placed.result()), Rx(total));
        masm.load(super::super::memory::size(element), placed.result(), placed.result());
    }
    // Scalar code uses the older encodings, which are slow while the upper halves are in use.
    emit!(masm; vzeroupper);
    masm.bind(done);
}
