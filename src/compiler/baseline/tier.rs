//! How the baseline compiler answers the templates: with constants.

use std::ptr;

use rjvm_classfile::bytecode::{InvokeKind, Switch};
use rjvm_classfile::{Bci, Instruction};

use super::{Baseline, Compiler};
use crate::abi::frame::{self, Position};
use crate::abi::{CallPoint, Link, Site, ValueType};
use crate::masm::Condition::{self, AboveOrEqual, Equal, GreaterOrEqual};
use crate::masm::Size::{U32, Word};
use crate::masm::{FRAME, IntOp, Label, MacroAssembler, Operand, Reg, STACK, Width, argument};
use crate::templates::{Fact, Linkage, Local, Test, Tier};

/// A switch with no more cases than this tests them one by one.
const LINEAR_CASES: usize = 3;

pub(super) fn address_of<T>(value: &T) -> usize {
    ptr::from_ref(value).expose_provenance()
}

impl<'a> Compiler<'a> {
    /// The current instruction's site.
    pub(super) fn site(&self) -> &'a Site {
        let (data, bci) = self.tier.inlined.unwrap_or((self.tier.data, self.state.bci));
        data.site(bci as usize)
    }

    /// The counter of one way out of the current branch or switch, if the code profiles.
    fn way_counter(&self, way: usize) -> Option<usize> {
        self.tier.instrumentation.profile.then(|| address_of(self.tier.data.counter(self.state.bci as usize, way)))
    }

    /// Where to jump to leave a switch by this way.
    fn switch_exit(&mut self, way: usize, target: Bci) -> Label {
        let label = self.label_of(target);
        let Some(counter) = self.way_counter(way) else { return label };
        self.masm.cold(move |masm| {
            masm.count(counter);
            masm.jump(label);
        })
    }
}

/// A binary search of sorted cases.
fn search_cases(masm: &mut MacroAssembler, key: Reg, cases: &[(i32, Label)], default: Label) {
    if cases.len() <= LINEAR_CASES {
        cases.iter().for_each(|&(value, label)| masm.branch(Equal, U32, key, value, label));
        return masm.jump(default);
    }
    let (lower, upper) = cases.split_at(cases.len() / 2);
    masm.unless(GreaterOrEqual, U32, key, upper[0].0, |masm| search_cases(masm, key, lower, default));
    search_cases(masm, key, upper, default);
}

impl<'a> Tier<'a> for Baseline<'a> {
    fn may_use(_: Reg) -> bool {
        true
    }

    fn local(_: &mut Compiler<'a>, index: u16) -> Local {
        Local::Fixed(index)
    }

    fn immediate(_: &mut Compiler<'a>, value: i32) -> Operand {
        value.into()
    }

    fn value_type(t: &Compiler<'a>) -> ValueType {
        t.site().value_type
    }

    fn result_type(&self) -> ValueType {
        self.data.result
    }

    fn known_link(t: &Compiler<'a>) -> Option<Link> {
        t.site().final_link()
    }

    fn load_site(t: &mut Compiler<'a>, to: Reg) {
        t.masm.mov(to, address_of(t.site()));
    }

    fn method_data(t: &mut Compiler<'a>) -> Reg {
        let data = t.temp();
        t.masm.mov(data, address_of(t.tier.data));
        data
    }

    fn when(t: &mut Compiler<'a>, fact: Fact, holds: bool, body: impl FnOnce(&mut Compiler<'a>)) {
        let truth = match fact {
            Fact::Static => t.tier.data.is_static,
            Fact::Synchronized => t.tier.data.is_synchronized,
            Fact::UsesLocks => t.tier.data.uses_locks,
        };
        if truth == holds {
            body(t);
        }
    }

    fn reserve_frame(t: &mut Compiler<'a>, _: Operand) {
        t.masm.load_address(STACK, FRAME.at(-i64::from(t.tier.data.frame_size)));
    }

    fn store_arguments(t: &mut Compiler<'a>) {
        for slot in 0..t.tier.method.argument_slots.into() {
            t.masm.store(Word, FRAME.at(frame::local(slot)), argument(slot));
        }
    }

    fn counts(&self) -> bool {
        self.instrumentation.profile
    }

    fn stop(t: &mut Compiler<'a>, call: impl FnOnce(&mut MacroAssembler)) {
        call(&mut t.masm);
        let running = Position::new(t.state.bci as u16, t.depth() as u16);
        let position = if t.state.is_entering { Position::ENTERING } else { running };
        t.tier.calls.push(CallPoint { return_offset: t.masm.offset() as u32, position });
    }

    fn jump(t: &mut Compiler<'a>, target: Bci) {
        t.continue_at(target);
    }

    fn branch(t: &mut Compiler<'a>, target: Bci, test: Test) {
        let label = t.label_of(target);
        let (Some(taken), Some(not_taken)) = (t.way_counter(0), t.way_counter(1)) else {
            return test(&mut t.masm, true, label);
        };
        let falls = t.masm.new_label();
        test(&mut t.masm, false, falls);
        t.masm.count(taken);
        t.masm.jump(label);
        t.masm.bind(falls);
        t.masm.count(not_taken);
    }

    fn switch(t: &mut Compiler<'a>, key: Reg, switch: Switch) {
        let default = t.switch_exit(0, switch.default);
        let cases: Vec<_> =
            switch.cases().zip(1..).map(|((key, target), way)| (key, t.switch_exit(way, target))).collect();
        match switch.low {
            Some(low) if cases.len() > LINEAR_CASES => {
                let table = t.masm.new_label();
                t.masm.binary(IntOp::Sub, Width::W32, key, low);
                t.masm.branch(AboveOrEqual, U32, key, cases.len(), default);
                t.masm.jump_through_table(table, key);
                t.masm.jump_table(table, cases.iter().map(|&(_, label)| label));
            }
            _ => search_cases(&mut t.masm, key, &cases, default),
        }
    }

    fn absorb_branch(t: &mut Compiler<'a>) -> Option<(Condition, Bci)> {
        let bci = t.tier.next;
        match t.tier.instruction_at(bci) {
            (Instruction::If(condition, target), next) if !t.tier.marks[bci as usize].starts_block => {
                (t.state.bci, t.tier.next) = (bci, next);
                Some((condition.into(), target))
            }
            _ => None,
        }
    }

    fn profiled_site(t: &Compiler<'a>) -> Option<usize> {
        t.tier.instrumentation.profile.then(|| address_of(t.site()))
    }

    fn pop_arguments(t: &mut Compiler<'a>, _: Linkage) -> (Operand, Reg) {
        let (count, first) = (usize::from(t.site().argument_slots), t.temp());
        let base = t.depth() - count;
        t.flush();
        t.masm.load_address(first, t.state.stack.home(base));
        t.state.stack.truncate(base);
        (count.into(), first)
    }

    fn invoke(t: &mut Compiler<'a>, site: Linkage, kind: InvokeKind) {
        t.invoke(site, kind);
    }
}
