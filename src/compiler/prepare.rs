//! Builds a method's execution data from its `Code`.
//!
//! Besides the sites and counters, that is the *steps*: one `u32` for each byte of bytecode, which the interpreter runs
//! in its place. An instruction's first step holds its template's number and, in the upper half, its decoded operand:
//!
//! | instruction | operand | following steps |
//! | --- | --- | --- |
//! | on a local | the local | `iinc`: the amount |
//! | `bipush`, `sipush` | | the value |
//! | with a site | the site's index | |
//! | branch | the target's bci | the index of its first counter |
//! | switch | the default's bci | that index, the number of cases, then each key and its target's bci |

use std::sync::atomic::{AtomicI32, AtomicU32};

use rjvm_classfile::flow::{StackEffect, constant_kind};
use rjvm_classfile::{BasicType, ClassFile, Code, Constant, Instruction, MethodInfo, Opcode, descriptor};

use crate::abi::{Link, MethodData, Site, SiteState, ValueType, frame};

/// Operand stack slots beyond `max_stack`, in which the baseline compiler evaluates inlined methods.
pub(crate) const SPARE_SLOTS: usize = 4;

/// Tells apart the templates of one opcode: a `ValueType`, or for the instructions on locals, whether they are wide.
pub(crate) const VARIANTS: usize = ValueType::ALL.len();

pub(crate) fn template_number(opcode: Opcode, variant: usize) -> usize {
    variant * Opcode::ALL.len() + opcode as usize
}

/// A new site for an instruction, if it is of a kind that has one.
fn site_for(file: &ClassFile, instruction: &Instruction) -> Option<Site> {
    use Instruction::*;
    let descriptor_at = |index| file.descriptor_at(index).unwrap_or_default();
    let (operand, value_type) = match *instruction {
        Ldc(index) => (index, constant_kind(file, index).basic_type()),
        GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
            (index, BasicType::of(descriptor_at(index)))
        }
        Invoke(_, index) => (index, descriptor::return_basic_type(descriptor_at(index))),
        New(index) | NewObjectArray(index) | NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index) => {
            (index, BasicType::Void)
        }
        NewPrimitiveArray(element) => (element as u16, BasicType::Void),
        ArrayStore(element) if element.is_reference() => (0, BasicType::Void),
        _ => return None,
    };
    let takes_arguments = matches!(instruction, Invoke(..) | NewMultiArray(..));
    let argument_slots = if takes_arguments { StackEffect::of(file, instruction).slots().0 as u8 } else { 0 };
    let value_slots = value_type.slots() as u8;
    Some(Site { operand, value_type: value_type.into(), value_slots, argument_slots, ..Site::default() })
}

/// Links an `ldc` of a number, which needs nothing of the runtime.
fn link_number(file: &ClassFile, site: &Site) {
    let bits = match file.constant(site.operand) {
        Some(Constant::Integer(value)) => i64::from(value) as u64,
        Some(Constant::Long(value)) => value as u64,
        Some(Constant::Float(value)) => value.to_bits().into(),
        Some(Constant::Double(value)) => value.to_bits(),
        _ => return,
    };
    // SAFETY: the bits are the constant's, and name nothing.
    unsafe { site.link(Link::Constant(bits), SiteState::Linked) };
}

impl MethodData {
    /// The data for verified `code` that has no subroutines. Both countdowns start at zero.
    pub fn new(file: &ClassFile, method: &MethodInfo, code: &Code) -> Self {
        let bytecode = code.bytecode();
        let result = ValueType::from(descriptor::return_basic_type(method.descriptor(file)));
        let mut steps = vec![0; bytecode.len()].into_boxed_slice();
        let (mut sites, mut counters, mut has_monitors) = (Vec::new(), 0, false);
        let mut bci = 0;
        while bci < bytecode.len() {
            use Instruction::*;
            let (instruction, next) = code.instruction_at(bci as u32);
            let is_wide = bytecode[bci] == Opcode::Wide as u8;
            let opcode = Opcode::ALL[usize::from(bytecode[bci + usize::from(is_wide)])];
            let (step, following) = steps[bci..next as usize].split_first_mut().expect("an instruction has a byte");
            let mut variant = usize::from(is_wide);
            let mut operand = 0;
            match instruction {
                Load(_, local) | Store(_, local) => operand = local.into(),
                Increment(local, amount) => (operand, following[0]) = (local.into(), amount as u32),
                IntConst(value) if !following.is_empty() => following[0] = value as u32,
                Goto(target) => operand = target,
                If(_, target) | IfCompare(_, target) | IfSame(_, target) | IfNull(_, target) => {
                    (operand, following[0]) = (target, counters);
                    counters += 2;
                }
                Switch(switch) => {
                    let cases = switch.cases().len() as u32;
                    let words =
                        [counters, cases].into_iter().chain(switch.cases().flat_map(|(key, to)| [key as u32, to]));
                    following.iter_mut().zip(words).for_each(|(step, word)| *step = word);
                    operand = switch.default;
                    counters += cases + 1;
                }
                Return(_) if opcode == Opcode::Ireturn => variant = result as usize,
                MonitorEnter | MonitorExit => has_monitors = true,
                _ => {}
            }
            if let Some(site) = site_for(file, &instruction) {
                let site = Site { opcode: opcode as u8, bci: bci as u16, length: (next as usize - bci) as u8, ..site };
                if let Ldc(_) = instruction {
                    link_number(file, &site);
                }
                variant = if let Invoke(..) = instruction { 0 } else { site.value_type as usize };
                operand = sites.len() as u32;
                sites.push(site);
            }
            *step = template_number(opcode, variant) as u32 | operand << 16;
            bci = next as usize;
        }
        let slots = usize::from(code.max_locals) + usize::from(code.max_stack) + SPARE_SLOTS;
        let sites = sites.into_boxed_slice();
        Self {
            calls_left: AtomicI32::new(0),
            loops_left: AtomicI32::new(0),
            steps_start: steps.as_ptr().expose_provenance(),
            sites_start: sites.as_ptr().expose_provenance(),
            frame_size: frame::local(slots - 1).unsigned_abs().next_multiple_of(16) as u32,
            max_locals: code.max_locals,
            max_stack: code.max_stack,
            result,
            is_static: method.flags.is_static(),
            is_synchronized: method.flags.is_synchronized(),
            uses_locks: has_monitors || method.flags.is_synchronized(),
            bytecode: bytecode.into(),
            handlers: code.handlers().collect(),
            steps,
            sites,
            counters: (0..counters).map(|_| AtomicU32::new(0)).collect(),
        }
    }
}
