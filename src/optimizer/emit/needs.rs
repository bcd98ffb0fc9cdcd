//! What each operation asks of the register allocator.

use rjvm_compiler::masm::{ALLOCATABLE, ARGUMENTS, FLOAT_COUNT, RESULT, SCRATCH};

use crate::allocate::{Machine, Needs, Output, Register, RegisterSet, Use};
use crate::ir::{Barrier, Binary, Check, Graph, Op, Test, Unary, Value};

/// The allocator's number for the first floating-point register. General registers keep the target's numbers.
pub const FIRST_FLOAT: Register = 32;

const FLOATING: RegisterSet = RegisterSet(((1 << FLOAT_COUNT) - 1) << FIRST_FLOAT);

const GENERAL: RegisterSet = {
    let (mut set, mut position) = (0, 0);
    while position < ALLOCATABLE.len() {
        set |= 1 << ALLOCATABLE[position].0;
        position += 1;
    }
    RegisterSet(set)
};

pub const MACHINE: Machine = Machine {
    general: GENERAL,
    floating: FLOATING,
    scratch: SCRATCH.0,
    needs,
    argument: |slot| ARGUMENTS.get(slot).map(|register| register.0),
};

/// Whether a test is one comparison of integers or references, which a conditional move can use.
pub fn is_plain(graph: &Graph, test: Test, left: Value) -> bool {
    matches!(test.check, Check::Equal | Check::Less | Check::Below | Check::Disjoint | Check::InBounds)
        && !graph.kind(left).is_floating()
}

fn needs(graph: &Graph, value: Value) -> Needs {
    let node = &graph[value];
    let mut needs = Needs { inputs: node.inputs.iter().map(|_| Use::Register).collect(), ..Needs::default() };
    let is_constant = |position: usize| graph[node.inputs[position]].op.is_constant();
    let mut relax = |position: usize, is_allowed: bool| {
        if is_allowed {
            needs.inputs[position] = Use::Anywhere;
        }
    };
    let is_whole = node.kind.is_some_and(|kind| !kind.is_floating());
    match node.op {
        Op::Parameter(slot) => needs.output = Output::Fixed(ARGUMENTS[usize::from(slot)].0),
        Op::CaughtException => needs.output = Output::Fixed(RESULT.0),
        Op::Binary(Binary::Div | Binary::Rem | Binary::MulHigh | Binary::UnsignedMulHigh) if is_whole => {
            needs.output = Output::Distinct
        }
        Op::Binary(Binary::Min | Binary::Max) => {}
        Op::Binary(op) => {
            relax(1, is_whole && (op != Binary::RotateLeft || is_constant(1)));
            relax(0, is_whole && is_constant(0));
        }
        Op::Unary(Unary::Convert | Unary::Reinterpret | Unary::Narrow(_)) => {
            relax(0, is_whole && !graph.kind(node.inputs[0]).is_floating())
        }
        Op::Unary(Unary::Abs) | Op::FusedMultiplyAdd | Op::Compare(_) => needs.output = Output::Distinct,
        Op::Guard(test, _) | Op::Branch(test) | Op::Select(test) => {
            let is_plain = is_plain(graph, test, node.inputs[0]);
            let is_swapped = is_plain && is_constant(0);
            relax(usize::from(!is_swapped), is_plain && test.check != Check::InBounds);
            needs.temporaries = match test.check {
                Check::Instance(class, _) => 1 + u8::from(!class.is_primary()),
                check => u8::from(check == Check::Subtype),
            };
            if node.kind.is_some() {
                let if_so = test.check.arity();
                relax(
                    if_so,
                    !is_plain
                        || [if_so, if_so + 1].iter().all(|&arm| matches!(graph.bits(node.inputs[arm]), Some(0 | 1))),
                );
                relax(if_so + 1, true);
                needs.output = Output::Distinct;
            }
        }
        Op::Load(access) if access.barrier != Barrier::None => needs.output = Output::Distinct,
        Op::Store(access) => relax(access.arity(), is_constant(access.arity()) && access.barrier == Barrier::None),
        Op::Atomic(..) => needs.output = Output::Distinct,
        Op::New(_) | Op::NewArray(..) | Op::NewReferenceArray => {
            (0..node.inputs.len()).for_each(|length| relax(length, is_constant(length)));
            (needs.output, needs.temporaries) = (Output::Distinct, 1);
        }
        Op::MonitorEnter | Op::MonitorExit => needs.temporaries = 2,
        Op::Switch(_) => needs.temporaries = 1,
        Op::Vector(_) => {
            (0..node.inputs.len()).for_each(|position| {
                relax(
                    position,
                    graph.kind(node.inputs[position]).is_floating() || position > 1 && is_constant(position),
                )
            });
            (needs.output, needs.temporaries, needs.clobbers) = (Output::Distinct, 1, FLOATING);
        }
        Op::Call(_) | Op::Service(_) | Op::Leaf(_) | Op::Return | Op::Throw | Op::KeepAlive => {
            needs.inputs.fill(Use::Anywhere);
            needs.output = Output::Fixed(if is_whole { RESULT.0 } else { FIRST_FLOAT });
        }
        _ => {}
    }
    needs
}
