//! Turns the allocated graph into machine code, through the macro assembler.
//!
//! ```text
//!   +8   return address
//!    0   caller's frame pointer
//!   -8   the allocator's slots
//!        registers saved around a slow path's call
//! ```
//!
//! Invariant: an `int` in a register or a slot has its upper half zero.
//! An entry that finds the stack short, or a poll pending, hands the call to the interpreter, which deals with both.
//! A null check that an access to the object follows has no code: the runtime sends the access's fault to its trap.
//! A *patch point* follows each call. It does nothing until the code is discarded, and then calls the trap stub.

mod arithmetic;
mod calls;
mod layout;
mod memory;
mod needs;
mod questions;
mod tables;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod target;
pub mod vector;

use std::ops::Range;

use rjvm_classfile::Kind;
use rjvm_collector::Mutator;
use rjvm_compiler::abi::{MachineCode, REGISTER_ARGUMENTS, RuntimeEntry, Stubs, object};
use rjvm_compiler::masm::{
    Address, Condition, FLOAT_SCRATCH, FRAME, FloatReg, IntOp, Label, METHOD, MacroAssembler, Operand, RESULT, Reg,
    SCRATCH, STACK, Size, THREAD, Width, overflow_slot,
};

use self::calls::SlowPath;
use self::memory::faults_if_null;
use self::needs::FIRST_FLOAT;
pub use self::needs::MACHINE;
use self::tables::TableWriter;
pub use self::target::{PATCH_POINT_SIZE, PATCHED_OPCODE};
use crate::allocate::{Allocation, Location, Move, Placed, Register, Step};
use crate::code::Compiled;
use crate::ir::{Block, Graph, Op, Shape, Value};
use crate::vm::Constants;
use crate::{Refusal, Request, Start};

/// The addresses that optimized code calls.
pub struct Linkage {
    pub stubs: Stubs,
    /// Where the code of [`trap_stub`] is.
    pub trap: usize,
}

/// Everything that the earlier phases have made.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub graph: &'a Graph,
    pub shape: &'a Shape,
    pub frequencies: &'a [f32],
    pub allocation: &'a Allocation,
    pub constants: &'a Constants,
}

struct Emitter<'a> {
    masm: MacroAssembler,
    program: Program<'a>,
    graph: &'a Graph,
    linkage: &'a Linkage,
    writer: TableWriter<'a>,
    /// By block.
    labels: Vec<Label>,
    /// The block that is emitted next.
    following: Option<Block>,
    slow_paths: Vec<(Label, &'a Placed, SlowPath)>,
    /// The number of each call's site, with the block that takes its exceptions.
    landings: Vec<(usize, Block)>,
    jump_tables: Vec<(Label, Vec<Label>)>,
    /// The code of each access that stands in for a null check, with that check's way out.
    null_faults: Vec<(Range<u32>, Label)>,
}

/// The index among the thread's overflow arguments at which the trap stub leaves a register.
pub fn saved_register(register: u8) -> usize {
    REGISTER_ARGUMENTS + usize::from(register)
}

/// The code that failed guards and patch points call. It saves the registers, and goes on to `handler` as an
/// ordinary runtime entry.
pub fn trap_stub(stubs: &Stubs, handler: usize) -> MachineCode {
    let mut masm = MacroAssembler::new(stubs);
    for register in MACHINE.general.iter() {
        masm.store(Size::Word, overflow_slot(saved_register(register)), Reg(register));
    }
    for register in MACHINE.floating.iter() {
        masm.store_float(Width::W64, overflow_slot(saved_register(register)), float(register));
    }
    masm.mov(METHOD, handler);
    masm.jump_near(stubs.call_rust);
    masm.finish()
}

fn float(register: Register) -> FloatReg {
    FloatReg(register - FIRST_FLOAT)
}

fn slot_address(slot: u32) -> Address {
    FRAME.at(-8 * (slot as i32 + 1))
}

fn operand(location: Location) -> Operand {
    match location {
        Location::Register(register) => Reg(register).into(),
        Location::Slot(slot) => slot_address(slot).into(),
        Location::Constant(bits) => bits.into(),
    }
}

impl Placed {
    fn register(&self, position: usize) -> Register {
        let Location::Register(register) = self.inputs[position] else {
            unreachable!("the input was asked for in a register")
        };
        register
    }

    fn general(&self, position: usize) -> Reg {
        Reg(self.register(position))
    }

    fn float(&self, position: usize) -> FloatReg {
        float(self.register(position))
    }

    fn operand(&self, position: usize) -> Operand {
        operand(self.inputs[position])
    }

    fn result(&self) -> Reg {
        Reg(self.output.expect("the node has a result"))
    }

    fn float_result(&self) -> FloatReg {
        float(self.result().0)
    }

    fn temporary(&self, position: usize) -> Reg {
        Reg(self.temporaries[position])
    }
}

pub fn emit(program: Program<'_>, request: &Request, linkage: &Linkage) -> Result<Compiled, Refusal> {
    let mut masm = MacroAssembler::new(&linkage.stubs);
    let labels = program.graph.blocks.iter().map(|_| masm.new_label()).collect();
    let mut emitter = Emitter {
        masm,
        program,
        graph: program.graph,
        linkage,
        writer: TableWriter::new(program),
        labels,
        following: None,
        slow_paths: Vec::new(),
        landings: Vec::new(),
        jump_tables: Vec::new(),
        null_faults: Vec::new(),
    };
    emitter.prologue(request);
    emitter.body();
    emitter.finish()
}

impl<'a> Emitter<'a> {
    fn placed_nodes(&self) -> impl Iterator<Item = &'a Placed> + use<'a> {
        self.program
            .allocation
            .steps
            .iter()
            .flatten()
            .filter_map(|step| if let Step::Node(placed) = step { Some(placed) } else { None })
    }

    fn prologue(&mut self, request: &Request) {
        let graph = self.graph;
        let saved = self.placed_nodes().map(|placed| calls::words_saved(graph, placed)).max().unwrap_or(0);
        let frame_size = (8 * (self.program.allocation.slots as usize + saved)).next_multiple_of(16);
        self.writer.tables.frame_size = frame_size;
        if request.start != Start::Call {
            return;
        }
        // Code that calls no Java method cannot recurse, and its loops poll.
        const SMALL_FRAME: usize = 1024;
        if frame_size > SMALL_FRAME || self.placed_nodes().any(|placed| matches!(graph[placed.value].op, Op::Call(_))) {
            let interpreter = self.linkage.stubs.interpreter_entry;
            let divert = self.masm.cold(move |masm| masm.jump_near(interpreter));
            let lowest = if frame_size > SMALL_FRAME { SCRATCH } else { STACK };
            if lowest != STACK {
                self.masm.load_address(lowest, STACK.at(-(frame_size as i32)));
            }
            self.masm.branch(Condition::BelowOrEqual, Size::Word, lowest, THREAD.at(Mutator::LIMIT_OFFSET), divert);
        }
        self.masm.enter_frame();
        if frame_size != 0 {
            self.masm.binary(IntOp::Sub, Width::W64, STACK, frame_size);
        }
    }

    /// Whether a block has nothing to do but jump.
    fn is_empty(&self, block: Block) -> bool {
        let steps = &self.program.allocation.steps[block.index()];
        block != Block::ENTRY && steps.len() == 1 && self.graph[self.graph.terminator(block)].op == Op::Goto
    }

    /// The first block that does something on the way through `block`.
    fn destination(&self, mut block: Block) -> Block {
        while self.is_empty(block) {
            block = self.graph[block].successors[0];
        }
        block
    }

    fn label(&self, block: Block) -> Label {
        self.labels[self.destination(block).index()]
    }

    fn body(&mut self) {
        let (mut order, loop_tops) = layout::arrange(self.program);
        order.retain(|&block| !self.is_empty(block));
        for (position, &block) in order.iter().enumerate() {
            self.following = order.get(position + 1).copied();
            if loop_tops.contains(&block) {
                target::align_loop(&mut self.masm);
            }
            self.masm.bind(self.labels[block.index()]);
            let mut steps = self.program.allocation.steps[block.index()].iter().peekable();
            while let Some(step) = steps.next() {
                match (step, steps.peek()) {
                    (Step::Move(step), _) => self.transfer(*step),
                    (Step::Node(guard), Some(Step::Node(access)))
                        if faults_if_null(self.graph, guard.value, access.value) =>
                    {
                        let start = self.masm.offset() as u32;
                        self.node(block, access);
                        let failed = self.trap_for(guard);
                        self.null_faults.push((start..self.masm.offset() as u32, failed));
                        steps.next();
                    }
                    (Step::Node(placed), _) => self.node(block, placed),
                }
            }
        }
    }

    fn finish(mut self) -> Result<Compiled, Refusal> {
        for (label, placed, path) in std::mem::take(&mut self.slow_paths) {
            self.masm.bind(label);
            self.slow_path(placed, path);
        }
        // No return address may be the code's end, which belongs to whatever comes next.
        self.masm.trap();
        for (table, targets) in std::mem::take(&mut self.jump_tables) {
            self.masm.jump_table(table, targets);
        }
        for &(site, block) in &self.landings {
            self.writer.tables.sites[site].landing =
                self.masm.label_offset(self.label(block)).map(|offset| offset as u32);
        }
        let offset = |label| self.masm.label_offset(label).expect("the slow paths are emitted") as u32;
        self.writer.tables.null_faults =
            self.null_faults.iter().map(|(code, label)| (code.clone(), offset(*label))).collect();
        if !self.writer.is_intact() {
            return Err(Refusal::Unsuitable("its frames are too large"));
        }
        let code = self.masm.try_finish().ok_or(Refusal::Unsuitable("its code is too long"))?;
        Ok(Compiled { code, tables: self.writer.tables })
    }

    /// Copies a value between any two locations, of either register class.
    fn transfer(&mut self, Move { from, to, kind }: Move) {
        let masm = &mut self.masm;
        match (from, to) {
            _ if from == to => {}
            (Location::Register(from @ FIRST_FLOAT..), Location::Register(to @ FIRST_FLOAT..)) => {
                masm.move_float(float(to), float(from))
            }
            (Location::Register(from @ FIRST_FLOAT..), Location::Register(to)) => masm.float_bits(Reg(to), float(from)),
            (Location::Constant(bits), Location::Register(to @ FIRST_FLOAT..)) if bits != 0 => {
                let literal = masm.cold(move |masm| masm.raw().ops.extend(bits.to_le_bytes()));
                target::load_literal(masm, float(to), literal)
            }
            (_, Location::Register(to @ FIRST_FLOAT..)) => masm.load_float(Width::W64, float(to), operand(from)),
            (Location::Constant(bits), Location::Register(to)) => masm.load(Width::of(kind).size(), Reg(to), bits),
            (_, Location::Register(to)) => masm.mov(Reg(to), operand(from)),
            (_, Location::Slot(slot)) => self.store_word(slot_address(slot), from, kind),
            (_, Location::Constant(_)) => unreachable!("nothing moves to a constant"),
        }
    }

    /// Leaves the general scratch register alone unless the value is a constant.
    fn store_word(&mut self, address: Address, from: Location, kind: Kind) {
        match from {
            Location::Register(from @ FIRST_FLOAT..) => self.masm.store_float(Width::W64, address, float(from)),
            Location::Slot(slot) => {
                self.masm.load_float(Width::W64, FLOAT_SCRATCH, slot_address(slot));
                self.masm.store_float(Width::W64, address, FLOAT_SCRATCH);
            }
            Location::Constant(bits) if Width::of(kind) == Width::W32 => {
                self.masm.store(Size::Word, address, bits as u32)
            }
            _ => self.masm.store(Size::Word, address, operand(from)),
        }
    }

    fn input_kind(&self, placed: &Placed, position: usize) -> Kind {
        self.graph.kind(self.graph[placed.value].inputs[position])
    }

    /// Copies an input to a register.
    fn fetch(&mut self, placed: &Placed, position: usize, to: Reg) {
        self.transfer(Move {
            from: placed.inputs[position],
            to: Location::Register(to.0),
            kind: self.input_kind(placed, position),
        });
    }

    fn jump(&mut self, block: Block) {
        if Some(self.destination(block)) != self.following {
            self.masm.jump(self.label(block));
        }
    }

    fn node(&mut self, block: Block, placed: &'a Placed) {
        let graph = self.graph;
        let (value, successors): (Value, _) = (placed.value, &graph[block].successors);
        match graph[value].op {
            Op::Const(_) | Op::Object(..) | Op::Phi | Op::RarePath => unreachable!("{value:?} is no instruction"),
            Op::Parameter(_) | Op::KeepAlive | Op::CaughtException => {}
            Op::Binary(op) if graph.kind(value).is_floating() => self.float_binary(op, placed),
            Op::Binary(op) => self.binary(op, placed),
            Op::Unary(op) => self.unary(op, placed),
            Op::FusedMultiplyAdd => self.fused_multiply_add(placed),
            Op::Compare(op) => self.compare_three_ways(op, placed),
            Op::Select(test) => self.select(test, placed),
            Op::ArrayLength => self.masm.load(Size::U32, placed.result(), placed.general(0).at(object::LENGTH)),
            Op::ClassOf => self.masm.load_class(placed.result(), placed.general(0)),
            Op::Load(access) => self.load(access, placed),
            Op::LoadThread(offset) => self.masm.mov(placed.result(), THREAD.at(offset)),
            Op::Store(access) => self.store(access, placed),
            Op::Atomic(atomic, access) => self.atomic(atomic, access, placed),
            Op::Fence(fence) => self.fence(fence),
            Op::Guard(test, _) => {
                let failed = self.trap_for(placed);
                self.branch_if(test.negated_if(true), placed, failed);
            }
            op @ (Op::New(_)
            | Op::NewArray(..)
            | Op::NewReferenceArray
            | Op::MonitorEnter
            | Op::MonitorExit
            | Op::Poll) => self.with_slow_path(op, placed),
            Op::Call(callee) => self.call(callee, placed),
            Op::Service(entry) => self.service(entry, placed),
            Op::Leaf(leaf) => self.leaf(leaf, placed),
            Op::Interior(shift) => {
                self.masm.load_address(placed.result(), placed.general(0).at(0).indexed(placed.general(1), shift))
            }
            Op::Vector(number) => vector::emit(&mut self.masm, &graph.kernels[usize::from(number)], placed),
            Op::Goto => self.jump(successors[0]),
            Op::Branch(test) => {
                let falls_into = |way: usize| Some(self.destination(successors[way])) == self.following;
                let is_inverted = falls_into(0) || !falls_into(1) && graph[successors[0]].probability < 0.5;
                self.branch_if(test.negated_if(is_inverted), placed, self.label(successors[usize::from(is_inverted)]));
                self.jump(successors[usize::from(!is_inverted)]);
            }
            Op::Switch(number) => {
                let targets = graph.tables[usize::from(number)]
                    .iter()
                    .map(|&way| self.label(successors[usize::from(way)]))
                    .collect();
                let table = self.masm.new_label();
                self.jump_tables.push((table, targets));
                self.masm.mov(placed.temporary(0), placed.general(0));
                self.masm.jump_through_table(table, placed.temporary(0));
            }
            Op::Catch => {
                self.landings.push((self.writer.tables.sites.len() - 1, successors[1]));
                self.jump(successors[0]);
            }
            Op::Return => {
                (0..placed.inputs.len()).for_each(|result| self.fetch(placed, result, RESULT));
                self.masm.leave_frame();
                self.masm.ret();
            }
            Op::Throw => self.service(RuntimeEntry::Throw, placed),
            Op::Deoptimize(reason) => self.slow_path(placed, SlowPath::Trap(reason)),
            Op::Unreachable => self.masm.trap(),
        }
    }
}
