//! The bytecode templates: each instruction's meaning, written once.
//!
//! A template works on a compile-time model of the operand stack, and asks its [`Tier`] for whatever depends on the
//! method or the instruction. The baseline compiler answers with constants. The interpreter answers with code that
//! reads them at run time, and starts each template from a stack that is all in memory.
//!
//! Invariant: at a safepoint, every stack slot is in its home in the frame. A template takes all its registers before
//! it branches within itself, since taking one may spill another.

mod arithmetic;
mod arrays;
mod control;
mod fields;
mod method;
mod objects;
mod stack;

use rjvm_classfile::bytecode::{InvokeKind, Switch};
use rjvm_classfile::{Bci, Instruction, Kind};

pub use self::arithmetic::remainder_function;
pub(crate) use self::method::call_site;
pub(crate) use self::stack::{OperandStack, Place, STACK_FLOATS};
use crate::abi::{Fault, Link, RuntimeEntry, Site, SiteState, Stub, ValueType};
use crate::field;
use crate::masm::Condition::{Equal, NotEqual};
use crate::masm::{Address, Condition, Fence, Label, MacroAssembler, Operand, Reg, Size};

/// A local variable.
pub(crate) enum Local {
    Fixed(u16),
    At(Address),
}

/// A property of the running method.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    Static,
    Synchronized,
    UsesLocks,
}

/// The current instruction's link data: known now, or to be read from the site in a register.
#[derive(Clone, Copy)]
pub(crate) enum Linkage {
    Known(Link),
    At(Reg),
}

/// Emits a branch to the label, taken if the instruction's condition has the given truth.
pub(crate) type Test<'t> = &'t dyn Fn(&mut MacroAssembler, bool, Label);

/// What the interpreter and the baseline compiler do differently.
pub(crate) trait Tier<'a>: Sized + 'a {
    /// Whether templates may take this register.
    fn may_use(register: Reg) -> bool;

    /// The instruction's local, which is `index` if that is known.
    fn local(t: &mut Templates<'a, Self>, index: u16) -> Local;
    /// The instruction's integer, which is `value` if that is known.
    fn immediate(t: &mut Templates<'a, Self>, value: i32) -> Operand;
    /// The type of the instruction's field or constant.
    fn value_type(t: &Templates<'a, Self>) -> ValueType;
    /// The declared result of a method that returns an int.
    fn result_type(&self) -> ValueType;
    /// The instruction's resolution, if it is known and final.
    fn known_link(t: &Templates<'a, Self>) -> Option<Link>;
    fn load_site(t: &mut Templates<'a, Self>, to: Reg);
    /// A register that points at the method's data.
    fn method_data(t: &mut Templates<'a, Self>) -> Reg;
    /// Emits `body` so that it runs if the fact has this truth. `body` leaves the stack as it finds it.
    fn when(t: &mut Templates<'a, Self>, fact: Fact, holds: bool, body: impl FnOnce(&mut Templates<'a, Self>));

    /// Puts the stack pointer at the end of the frame of `method`. Changes no argument.
    fn reserve_frame(t: &mut Templates<'a, Self>, method: Operand);
    /// Copies the arguments to the first locals.
    fn store_arguments(t: &mut Templates<'a, Self>);
    /// Whether the code counts calls and loops.
    fn counts(&self) -> bool;
    /// Emits a call that may reach a safepoint, so that the runtime can tell the frame's position.
    fn stop(t: &mut Templates<'a, Self>, call: impl FnOnce(&mut MacroAssembler));

    fn jump(t: &mut Templates<'a, Self>, target: Bci);
    fn branch(t: &mut Templates<'a, Self>, target: Bci, test: Test);
    fn switch(t: &mut Templates<'a, Self>, key: Reg, switch: Switch);
    /// If the next instruction is an `if` on this one's result, takes it over, and gives its condition and target.
    fn absorb_branch(_: &mut Templates<'a, Self>) -> Option<(Condition, Bci)> {
        None
    }
    /// The site's address, if the code records what it meets there.
    fn profiled_site(_: &Templates<'a, Self>) -> Option<usize> {
        None
    }

    /// Pops the site's `argument_slots`, and gives their number and the address of the first in their homes.
    fn pop_arguments(t: &mut Templates<'a, Self>, site: Linkage) -> (Operand, Reg);
    /// Passes the arguments, calls the site's method, and pushes the result.
    fn invoke(t: &mut Templates<'a, Self>, site: Linkage, kind: InvokeKind);
}

/// The state that code generation continues from.
#[derive(Clone)]
pub(crate) struct State {
    pub stack: OperandStack,
    pub bci: Bci,
    /// The method has not begun.
    pub is_entering: bool,
}

/// A way out of line, with the state in which it is taken.
pub(crate) struct SlowPath {
    pub label: Label,
    state: State,
}

type ColdPath<'a, T> = Box<dyn FnOnce(&mut Templates<'a, T>) + 'a>;

/// A generator of code for one tier.
pub(crate) struct Templates<'a, T> {
    pub masm: MacroAssembler,
    pub state: State,
    pub tier: T,
    slow_paths: Vec<(SlowPath, ColdPath<'a, T>)>,
    faults: Vec<FaultPath>,
}

struct FaultPath {
    label: Label,
    bci: Bci,
    fault: Fault,
    details: [Operand; 2],
}

impl<'a, T: Tier<'a>> Templates<'a, T> {
    pub fn new(masm: MacroAssembler, stack: OperandStack, tier: T) -> Self {
        let state = State { stack, bci: 0, is_entering: false };
        Self { masm, state, tier, slow_paths: Vec::new(), faults: Vec::new() }
    }

    /// Emits one instruction.
    pub fn emit(&mut self, instruction: Instruction) {
        use Instruction::*;
        match instruction {
            Nop => {}
            NullConst => self.push(Place::Constant(0), 1),
            IntConst(value) => self.int_constant(value),
            LongConst(value) => self.push(Place::Constant(value), 2),
            FloatConst(value) => self.push(Place::Constant(value.to_bits().into()), 1),
            DoubleConst(value) => self.push(Place::Constant(value.to_bits() as i64), 2),
            Ldc(_) => self.load_constant(),
            Load(kind, index) => self.load_local(kind, index),
            Store(kind, index) => self.store_local(kind, index),
            Increment(index, amount) => self.increment(index, amount),
            ArrayLoad(element) => self.array_load(element.into()),
            ArrayStore(element) => self.array_store(element.into()),
            Stack(operation) => self.shuffle(operation),
            Binary(operation, kind) => self.binary(operation, kind),
            Negate(kind) => self.negate(kind),
            Convert(from, to) => self.convert(from, to.into()),
            Compare(operation) => self.compare(operation),
            If(condition, target) => self.branch_on_zero(condition.into(), Size::U32, target),
            IfNull(condition, target) => self.branch_on_zero(condition.into(), Size::Word, target),
            IfCompare(condition, target) => self.branch_on_pair(condition.into(), Kind::Int, target),
            IfSame(condition, target) => self.branch_on_pair(condition.into(), Kind::Reference, target),
            Goto(target) => T::jump(self, target),
            Jsr(_) | Ret(_) => unreachable!("subroutines are inlined before a method runs"),
            Switch(switch) => self.switch(switch),
            Return(kind) => self.leave_method(kind),
            GetStatic(_) => self.get_field(true),
            PutStatic(_) => self.put_field(true),
            GetField(_) => self.get_field(false),
            PutField(_) => self.put_field(false),
            Invoke(kind, _) => {
                let site = self.link();
                T::invoke(self, site, kind);
            }
            New(_) => self.new_instance(),
            NewPrimitiveArray(_) | NewObjectArray(_) => self.new_array(),
            NewMultiArray(..) => self.new_multi_array(),
            ArrayLength => self.array_length(),
            Throw => self.throw(),
            CheckCast(_) => self.check_cast(),
            InstanceOf(_) => self.instance_of(),
            MonitorEnter => self.monitor(RuntimeEntry::MonitorEnter),
            MonitorExit => self.monitor(RuntimeEntry::MonitorExit),
        }
        self.release_registers();
    }

    /// Writes all the code that is out of line.
    pub fn emit_cold_paths(&mut self) {
        while let Some((slow, emit)) = self.slow_paths.pop() {
            self.masm.bind(slow.label);
            self.state = slow.state;
            emit(self);
        }
        self.state.is_entering = false;
        self.reset_stack(0);
        for FaultPath { label, bci, fault, details } in std::mem::take(&mut self.faults) {
            self.masm.bind(label);
            self.state.bci = bci;
            self.raise(fault, details);
        }
        self.masm.emit_cold_paths();
    }

    /// Opens a slow path from the present state. Branches to it come before the state changes.
    pub fn slow_path(&mut self) -> SlowPath {
        SlowPath { label: self.masm.new_label(), state: self.state.clone() }
    }

    /// Ends the fast path. `emit` writes the slow one, which must come to a stack of the same values, and joins here.
    pub fn rejoin(&mut self, slow: SlowPath, emit: impl FnOnce(&mut Self) + 'a) {
        let (done, joined) = (self.masm.here(), self.state.stack.clone());
        let path = move |t: &mut Self| {
            emit(t);
            t.rearrange_as(&joined);
            t.masm.jump(done);
        };
        self.slow_paths.push((slow, Box::new(path)));
    }

    /// The label of code that throws. A detail in memory is a `u32`, whose base is no other detail.
    pub fn fault(&mut self, fault: Fault, details: [Operand; 2]) -> Label {
        let label = self.masm.new_label();
        self.faults.push(FaultPath { label, bci: self.state.bci, fault, details });
        label
    }

    fn raise(&mut self, fault: Fault, details: [Operand; 2]) {
        if fault == Fault::NullPointer {
            return T::stop(self, |masm| masm.call_stub(Stub::RaiseNullPointer));
        }
        let [first, second] = details.map(|detail| match detail {
            Operand::Memory(address) => {
                self.masm.load(Size::U32, address.base, address);
                address.base.into()
            }
            _ => detail,
        });
        self.call_runtime(RuntimeEntry::Raise, &[(fault as u32).into(), first, second]);
    }

    pub fn check_null(&mut self, object: Reg) {
        let is_null = self.fault(Fault::NullPointer, NO_DETAILS);
        self.masm.branch(Equal, Size::Word, object, 0, is_null);
    }

    /// Calls the runtime. No register keeps its value.
    pub fn call_runtime(&mut self, entry: RuntimeEntry, arguments: &[Operand]) {
        self.flush();
        self.masm.pass(arguments);
        T::stop(self, |masm| masm.call_near(masm.stubs.entry(entry)));
    }

    /// The instruction's link data, which is valid only after [`ensure_linked`](Self::ensure_linked).
    fn linkage(&mut self) -> Linkage {
        T::known_link(self).map_or_else(|| Linkage::At(self.temp()), Linkage::Known)
    }

    /// Links the site if need be. That is a safepoint, so the operands are still on the stack.
    fn ensure_linked(&mut self, linkage: Linkage) {
        let Linkage::At(site) = linkage else { return };
        T::load_site(self, site);
        let slow = self.slow_path();
        self.masm.branch(NotEqual, Size::U8, field!(site, Site.state), SiteState::Linked as i32, slow.label);
        self.rejoin(slow, move |t| {
            t.flush();
            t.masm.pass(&[site.into()]);
            T::stop(t, |masm| masm.call_stub(Stub::Link));
            T::load_site(t, site);
        });
        self.masm.fence(Fence::Acquire);
    }

    fn link(&mut self) -> Linkage {
        let linkage = self.linkage();
        self.ensure_linked(linkage);
        linkage
    }
}

const NO_DETAILS: [Operand; 2] = [Operand::Constant(0); 2];
