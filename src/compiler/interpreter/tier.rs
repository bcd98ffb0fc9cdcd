//! How the interpreter answers the templates: with code that reads the current step.

use rjvm_classfile::Bci;
use rjvm_classfile::bytecode::{InvokeKind, Switch};

use super::VISIBLE_SLOTS;
use crate::abi::{Link, MethodData, MethodHeader, REGISTER_ARGUMENTS, Site, ValueType, frame};
use crate::masm::Condition::{AboveOrEqual, BelowOrEqual, Equal, Greater, NotEqual};
use crate::masm::Size::{I32, U8, U16, U32, Word};
use crate::masm::Width::{W32, W64};
use crate::masm::{
    ARGUMENTS, Address, FRAME, INTERPRETER_STATE, IntOp, Label, METHOD, MacroAssembler, Operand, RESULT, Reg, SCRATCH,
    STACK, UnaryOp,
};
use crate::templates::{Fact, Linkage, Local, Templates, Test, Tier, call_site};
use crate::{context_field, field};

pub(super) const STEP: Reg = INTERPRETER_STATE[0];
pub(super) const TOP: Reg = INTERPRETER_STATE[1];
/// Valid from when the arguments are stored until those of a call are loaded.
const DATA: Reg = INTERPRETER_STATE[2];

pub(super) struct Interpreter {
    pub table: Label,
    pub loop_header: Label,
    pub after_call: Label,
    pub value_type: ValueType,
    pub has_operands: bool,
}

impl Interpreter {
    pub fn new(masm: &mut MacroAssembler) -> Self {
        let [table, loop_header, after_call] = std::array::from_fn(|_| masm.new_label());
        Self { table, loop_header, after_call, value_type: ValueType::Void, has_operands: false }
    }
}

fn operand() -> Address {
    STEP.at(2)
}

/// One of the steps after the current instruction's first.
fn following(index: i32) -> Address {
    STEP.at(4 + 4 * index)
}

pub(super) fn dispatch(masm: &mut MacroAssembler, table: Label) {
    masm.load(U16, RESULT, STEP.at(0));
    masm.jump_through_table(table, RESULT);
}

fn load_data(masm: &mut MacroAssembler) {
    masm.mov(DATA, FRAME.at(frame::METHOD));
    masm.mov(DATA, field!(DATA, MethodHeader.data));
}

/// Points the state at the first instruction and an empty stack.
pub(super) fn start_state(masm: &mut MacroAssembler) {
    masm.mov(STEP, field!(DATA, MethodData.steps_start));
    masm.load(U16, TOP, field!(DATA, MethodData.max_locals));
    masm.unary(UnaryOp::Negate, W64, TOP);
    masm.load_address(TOP, FRAME.at(frame::local(0)).indexed(TOP, 3));
}

fn save_state(masm: &mut MacroAssembler) {
    masm.store(U32, FRAME.at(frame::STEP), STEP);
    masm.mov(SCRATCH, TOP);
    masm.binary(IntOp::Sub, W32, SCRATCH, FRAME);
    masm.store(U32, FRAME.at(frame::TOP), SCRATCH);
}

pub(super) fn restore_state(masm: &mut MacroAssembler) {
    let steps = field!(DATA, MethodData.steps_start);
    load_data(masm);
    masm.load(U32, STEP, FRAME.at(frame::STEP));
    masm.binary(IntOp::Sub, W32, STEP, steps);
    masm.binary(IntOp::Add, W64, STEP, steps);
    masm.load(I32, TOP, FRAME.at(frame::TOP));
    masm.binary(IntOp::Add, W64, TOP, FRAME);
}

/// Sends the stack home, and moves its top by what the template has popped and pushed.
pub(super) fn settle_stack(t: &mut Templates<Interpreter>) {
    t.flush();
    if t.depth() != VISIBLE_SLOTS {
        t.masm.binary(IntOp::Add, W64, TOP, 8 * (VISIBLE_SLOTS as i32 - t.depth() as i32));
    }
}

/// Continues at the bci in `target`, by way of the loop header if that is not ahead.
fn go_to(t: &mut Templates<Interpreter>, target: Reg) {
    settle_stack(t);
    t.masm.mov(SCRATCH, STEP);
    t.masm.mov(STEP, field!(DATA, MethodData.steps_start));
    t.masm.load_address(STEP, STEP.at(0).indexed(target, 2));
    t.masm.branch(BelowOrEqual, Word, STEP, SCRATCH, t.tier.loop_header);
    dispatch(&mut t.masm, t.tier.table);
}

/// Copies argument slots between a run that descends from `first` and the overflow buffer. Changes `count`.
fn copy_overflow(masm: &mut MacroAssembler, first: Address, count: Reg, temp: Reg, is_to_buffer: bool) {
    masm.count_down(count, REGISTER_ARGUMENTS as i32, |masm| {
        masm.mov(temp, count);
        masm.unary(UnaryOp::Negate, W64, temp);
        let (slot, buffer) = (first.indexed(temp, 3), context_field!(overflow_arguments).indexed(count, 3));
        if is_to_buffer { masm.store(Word, buffer, slot) } else { masm.store(Word, slot, buffer) }
    });
}

impl<'a> Tier<'a> for Interpreter {
    fn may_use(register: Reg) -> bool {
        !INTERPRETER_STATE.contains(&register)
    }

    fn local(t: &mut Templates<'a, Self>, index: u16) -> Local {
        if !t.tier.has_operands {
            return Local::Fixed(index);
        }
        let index = t.temp();
        t.masm.load(U16, index, operand());
        t.masm.unary(UnaryOp::Negate, W64, index);
        Local::At(FRAME.at(frame::local(0)).indexed(index, 3))
    }

    fn immediate(t: &mut Templates<'a, Self>, value: i32) -> Operand {
        if !t.tier.has_operands {
            return value.into();
        }
        let value = t.temp();
        t.masm.load(U32, value, following(0));
        value.into()
    }

    fn value_type(t: &Templates<'a, Self>) -> ValueType {
        t.tier.value_type
    }

    fn result_type(&self) -> ValueType {
        self.value_type
    }

    fn known_link(_: &Templates<'a, Self>) -> Option<Link> {
        None
    }

    fn load_site(t: &mut Templates<'a, Self>, to: Reg) {
        t.masm.load(U16, to, operand());
        t.masm.binary(IntOp::Mul, W32, to, size_of::<Site>());
        t.masm.binary(IntOp::Add, W64, to, field!(DATA, MethodData.sites_start));
    }

    fn method_data(_: &mut Templates<'a, Self>) -> Reg {
        DATA
    }

    fn when(t: &mut Templates<'a, Self>, fact: Fact, holds: bool, body: impl FnOnce(&mut Templates<'a, Self>)) {
        let flag = match fact {
            Fact::Static => field!(DATA, MethodData.is_static),
            Fact::Synchronized => field!(DATA, MethodData.is_synchronized),
            Fact::UsesLocks => field!(DATA, MethodData.uses_locks),
        };
        let skip = t.masm.new_label();
        t.masm.branch(Equal.when(holds), U8, flag, 0, skip);
        body(t);
        t.masm.bind(skip);
    }

    fn reserve_frame(t: &mut Templates<'a, Self>, method: Operand) {
        t.masm.mov(TOP, method);
        t.masm.mov(TOP, field!(TOP, MethodHeader.data));
        t.masm.load(U32, TOP, field!(TOP, MethodData.frame_size));
        t.masm.unary(UnaryOp::Negate, W64, TOP);
        t.masm.load_address(STACK, FRAME.at(0).indexed(TOP, 0));
    }

    fn store_arguments(t: &mut Templates<'a, Self>) {
        // Slots beyond the arguments are free, even those below a small frame.
        for (slot, register) in ARGUMENTS.into_iter().enumerate() {
            t.masm.store(Word, FRAME.at(frame::local(slot)), register);
        }
        t.masm.mov(DATA, field!(METHOD, MethodHeader.data));
        t.masm.load(U16, STEP, field!(METHOD, MethodHeader.argument_slots));
        copy_overflow(&mut t.masm, FRAME.at(frame::local(0)), STEP, TOP, false);
    }

    fn counts(&self) -> bool {
        true
    }

    fn stop(t: &mut Templates<'a, Self>, call: impl FnOnce(&mut MacroAssembler)) {
        if t.state.is_entering {
            t.masm.store(U32, FRAME.at(frame::TOP), 0);
            call(&mut t.masm);
            load_data(&mut t.masm);
        } else {
            save_state(&mut t.masm);
            call(&mut t.masm);
            restore_state(&mut t.masm);
        }
    }

    fn jump(t: &mut Templates<'a, Self>, _: Bci) {
        t.masm.load(U16, RESULT, operand());
        go_to(t, RESULT);
    }

    fn branch(t: &mut Templates<'a, Self>, target: Bci, test: Test) {
        let not_taken = t.masm.new_label();
        test(&mut t.masm, false, not_taken);
        Self::jump(t, target);
        t.masm.bind(not_taken);
    }

    /// A binary search, since the cases are sorted.
    fn switch(t: &mut Templates<'a, Self>, key: Reg, _: Switch) {
        let [low, high, middle, target] = std::array::from_fn(|_| t.temp());
        let [is_lower, found] = std::array::from_fn(|_| t.masm.new_label());
        let (masm, case) = (&mut t.masm, following(2).indexed(middle, 3));
        masm.load(U16, target, operand());
        masm.mov(low, 0);
        masm.load(U32, middle, following(1));
        masm.bind(is_lower);
        masm.mov(high, middle);
        let search = masm.here();
        masm.branch(AboveOrEqual, U32, low, high, found);
        masm.load_address(middle, low.at(0).indexed(high, 0));
        masm.binary(IntOp::ShiftRightUnsigned, W32, middle, 1);
        masm.branch(Greater, U32, case, key, is_lower);
        masm.load_address(low, middle.at(1));
        masm.branch(NotEqual, U32, case, key, search);
        masm.load(U32, target, case.plus(4));
        masm.bind(found);
        go_to(t, target);
    }

    fn pop_arguments(t: &mut Templates<'a, Self>, site: Linkage) -> (Operand, Reg) {
        let Linkage::At(site) = site else { unreachable!("the interpreter knows no link") };
        let count = t.temp();
        t.masm.load(U8, count, field!(site, Site.argument_slots));
        t.masm.load_address(TOP, TOP.at(0).indexed(count, 3));
        (count.into(), TOP)
    }

    fn invoke(t: &mut Templates<'a, Self>, site: Linkage, kind: InvokeKind) {
        let (Linkage::At(register), (Operand::Reg(count), _)) = (site, Self::pop_arguments(t, site)) else {
            unreachable!("the interpreter knows no link")
        };
        let temp = t.temp();
        copy_overflow(&mut t.masm, TOP.at(0), count, temp, true);
        t.masm.mov(METHOD, register);
        for (slot, register) in ARGUMENTS.into_iter().enumerate() {
            t.masm.mov(register, TOP.at(-8 * slot as i32));
        }
        if kind.has_receiver() {
            t.check_null(ARGUMENTS[0]);
        }
        save_state(&mut t.masm);
        call_site(&mut t.masm, kind);
        t.masm.jump(t.tier.after_call);
    }
}
