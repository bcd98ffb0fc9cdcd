//! Calls, and the slow paths that call the runtime. Each that may reach a safepoint leaves a site in the tables.

use rjvm_classfile::Kind;
use rjvm_collector::Mutator;
use rjvm_compiler::abi::{MethodHeader, RuntimeEntry, Stub};
use rjvm_compiler::field;
use rjvm_compiler::masm::{
    ARGUMENTS, C_FIRST_ARGUMENT, CALL_TEMPS, Condition, Label, METHOD, Operand, RESULT, Reg, STACK, Size, THREAD,
    overflow_slot,
};

use super::needs::MACHINE;
use super::{Emitter, slot_address, target};
use crate::allocate::{Location, Move, Placed, moves};
use crate::code::{Place, Reason, Resume, Role};
use crate::ir::{Graph, Op};
use crate::vm::{Callee, Leaf};

/// Code that is emitted after the method's body.
#[derive(Clone, Copy)]
pub enum SlowPath {
    Trap(Reason),
    /// Calls an entry with the class, if any, and the node's inputs in reverse, then goes back to the label.
    Runtime(RuntimeEntry, Option<u32>, Label),
}

/// How many words of the frame a node needs beyond the allocator's slots.
pub fn words_saved(graph: &Graph, placed: &Placed) -> usize {
    match graph[placed.value].op {
        Op::Service(RuntimeEntry::NewMultiArray) => placed.inputs.len(),
        op if op.is_safepoint() => placed.live.count(),
        _ => 0,
    }
}

impl<'a> Emitter<'a> {
    /// Where a guard goes if it fails.
    pub(super) fn trap_for(&mut self, guard: &'a Placed) -> Label {
        let Op::Guard(_, reason) = self.graph[guard.value].op else { unreachable!("only a guard can fail") };
        self.defer(guard, SlowPath::Trap(reason))
    }

    fn defer(&mut self, placed: &'a Placed, path: SlowPath) -> Label {
        let label = self.masm.new_label();
        self.slow_paths.push((label, placed, path));
        label
    }

    /// The operations that the runtime finishes when the inline sequence cannot.
    pub(super) fn with_slow_path(&mut self, op: Op, placed: &'a Placed) {
        let done = self.masm.new_label();
        let mut slow = |entry, class| self.defer(placed, SlowPath::Runtime(entry, class, done));
        match op {
            Op::New(class) => {
                let slow = slow(RuntimeEntry::NewInstance, Some(class.0.address()));
                self.masm.allocate_instance(
                    placed.result(),
                    class.0.address().into(),
                    class.instance_size.into(),
                    placed.temporary(0),
                    slow,
                );
            }
            Op::NewArray(class, element) => {
                let slow = slow(RuntimeEntry::NewArray, Some(class.0.address()));
                let shape = (class.0.address().into(), element.size().ilog2().into());
                self.masm.allocate_array(placed.result(), shape, placed.operand(0), placed.temporary(0), slow);
            }
            Op::NewReferenceArray => {
                let (slow, shift) = (slow(RuntimeEntry::NewArray, None), size_of::<u64>().ilog2().into());
                self.masm.allocate_array(
                    placed.result(),
                    (placed.operand(1), shift),
                    placed.operand(0),
                    placed.temporary(0),
                    slow,
                );
            }
            Op::MonitorEnter => {
                let slow = slow(RuntimeEntry::MonitorEnter, None);
                self.masm.lock(placed.general(0), [placed.temporary(0), placed.temporary(1)], slow);
            }
            Op::MonitorExit => {
                let slow = slow(RuntimeEntry::MonitorExit, None);
                self.masm.unlock(placed.general(0), [placed.temporary(0), placed.temporary(1)], slow);
            }
            _ => {
                let slow = slow(RuntimeEntry::Poll, None);
                self.masm.branch(Condition::BelowOrEqual, Size::Word, STACK, THREAD.at(Mutator::LIMIT_OFFSET), slow);
            }
        }
        self.masm.bind(done);
    }

    pub(super) fn slow_path(&mut self, placed: &Placed, path: SlowPath) {
        match path {
            SlowPath::Trap(reason) => {
                self.masm.call_near(self.linkage.trap);
                let values = placed.state.iter().map(|&location| match location {
                    Location::Register(register) => Place::Register(register),
                    _ => frame_place(location),
                });
                self.writer.add_site(
                    self.masm.offset(),
                    Role::Trap(reason),
                    self.graph[placed.value].state,
                    &[],
                    values,
                );
            }
            SlowPath::Runtime(entry, class, done) => {
                let saves: Vec<Move> = (placed.live.iter().map(Location::Register))
                    .map(|from| Move { from, to: self.saved(placed, from), kind: Kind::Long })
                    .collect();
                saves.iter().for_each(|&save| self.transfer(save));
                let class = class.map(|class| (Location::Constant(class.into()), Kind::Long));
                self.pass(class.into_iter().chain(self.inputs(placed).into_iter().rev()), ARGUMENTS);
                self.masm.call_near(self.linkage.stubs.entry(entry));
                self.returned(placed);
                if placed.output.is_some() {
                    self.masm.mov(placed.result(), RESULT);
                }
                saves.iter().for_each(|&save| self.transfer(Move { from: save.to, to: save.from, ..save }));
                self.masm.jump(done);
            }
        }
    }

    /// Where a live location's value is while a slow path is in the runtime.
    fn saved(&self, placed: &Placed, location: Location) -> Location {
        let Location::Register(register) = location else { return location };
        Location::Slot(
            self.program.allocation.slots + placed.live.iter().take_while(|&other| other != register).count() as u32,
        )
    }

    /// Records the call just emitted.
    fn returned(&mut self, placed: &Placed) {
        let state = self.graph[placed.value].state;
        let is_patchable = state.is_some_and(|state| self.graph[state].resume != Resume::Never);
        let places = |locations: &[Location]| -> Vec<Place> {
            locations.iter().map(|&at| frame_place(self.saved(placed, at))).collect()
        };
        let (references, values) = (places(&placed.references), places(&placed.state));
        let role = if is_patchable { Role::Patchable } else { Role::Call };
        self.writer.add_site(self.masm.offset(), role, state, &references, values.into_iter());
        if is_patchable {
            target::patch_point(&mut self.masm, self.linkage.trap);
        }
    }

    fn inputs(&self, placed: &Placed) -> Vec<(Location, Kind)> {
        placed
            .inputs
            .iter()
            .enumerate()
            .map(|(position, &location)| (location, self.input_kind(placed, position)))
            .collect()
    }

    fn pass(&mut self, values: impl IntoIterator<Item = (Location, Kind)>, registers: impl IntoIterator<Item = Reg>) {
        let pending = values.into_iter().zip(registers).map(|((from, kind), to)| Move {
            from,
            to: Location::Register(to.0),
            kind,
        });
        moves::sequence(pending.collect(), MACHINE.scratch, |step| self.transfer(step));
    }

    /// Moves the raw result of a call to the node's register.
    fn take_result(&mut self, placed: &Placed) {
        match self.graph[placed.value].kind {
            Some(Kind::Int) => self.masm.load(Size::U32, RESULT, RESULT),
            Some(kind) => self.transfer(Move {
                from: Location::Register(RESULT.0),
                to: Location::Register(placed.result().0),
                kind,
            }),
            None => {}
        }
    }

    pub(super) fn call(&mut self, callee: Callee, placed: &Placed) {
        let (mut slot, mut in_registers, mut registers) = (0, Vec::new(), Vec::new());
        for (location, kind) in self.inputs(placed) {
            match ARGUMENTS.get(slot) {
                Some(&register) => {
                    in_registers.push((location, kind));
                    registers.push(register);
                }
                None => self.store_word(overflow_slot(slot), location, kind),
            }
            slot += kind.slots();
        }
        self.pass(in_registers, registers);
        let [entry, class, _] = CALL_TEMPS;
        match callee {
            Callee::Direct(method) => {
                self.masm.mov(METHOD, method.address());
                self.masm.call_method();
            }
            Callee::Virtual(method) => {
                self.masm.load_class(class, ARGUMENTS[0]);
                self.masm.mov(METHOD, class.at(method.vtable_offset()));
                self.masm.call_method();
            }
            Callee::Interface(method) => {
                let (found, stub) = (self.masm.new_label(), self.linkage.stubs.address(Stub::InvokeInterface));
                let missing = self.masm.cold(move |masm| {
                    masm.mov(METHOD, method.address());
                    masm.mov(entry, stub);
                    masm.jump(found);
                });
                self.masm.load_class(class, ARGUMENTS[0]);
                self.masm.load_from_itable(METHOD, class, (method.class.into(), method.vtable_index.into()), missing);
                self.masm.mov(entry, field!(METHOD, MethodHeader.entry));
                self.masm.bind(found);
                self.masm.call(entry);
            }
        }
        self.returned(placed);
        self.take_result(placed);
    }

    pub(super) fn service(&mut self, entry: RuntimeEntry, placed: &Placed) {
        let inputs = self.inputs(placed);
        if entry == RuntimeEntry::NewMultiArray {
            let first = self.program.allocation.slots;
            (first..)
                .zip(&inputs[1..])
                .for_each(|(slot, &(length, kind))| self.store_word(slot_address(slot), length, kind));
            self.masm.pass(&[placed.operand(0), Operand::Constant(0), (inputs.len() - 1).into()]);
            self.masm.load_address(ARGUMENTS[1], slot_address(first));
        } else {
            self.pass(inputs, ARGUMENTS);
        }
        self.masm.call_near(self.linkage.stubs.entry(entry));
        self.returned(placed);
        self.take_result(placed);
    }

    pub(super) fn leaf(&mut self, leaf: Leaf, placed: &Placed) {
        let thread = leaf.takes_thread.then_some((Location::Register(THREAD.0), Kind::Long));
        self.pass(thread.into_iter().chain(self.inputs(placed)), [C_FIRST_ARGUMENT].into_iter().chain(ARGUMENTS));
        self.masm.call(leaf.address);
        self.take_result(placed);
    }
}

fn frame_place(location: Location) -> Place {
    let Location::Slot(slot) = location else { unreachable!("the value is in the frame") };
    Place::Frame((slot + 1) as u16)
}
