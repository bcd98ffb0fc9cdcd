//! Comparisons, branches, loops and `athrow`.

use rjvm_classfile::bytecode::{CompareOp, Switch};
use rjvm_classfile::{Bci, Kind};
use rjvm_collector::Mutator;

use super::{Place, Templates, Tier};
use crate::abi::{MethodData, RuntimeEntry};
use crate::masm::Condition::{self, Below, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::masm::{IntOp, Label, MacroAssembler, Operand, STACK, Size, THREAD, Width};

impl<'a, T: Tier<'a>> Templates<'a, T> {
    fn branch_on(&mut self, condition: Condition, size: Size, (left, right): (Operand, Operand), target: Bci) {
        self.flush();
        T::branch(self, target, &|masm, holds, label| masm.branch(condition.when(holds), size, left, right, label));
    }

    pub(super) fn branch_on_zero(&mut self, condition: Condition, size: Size, target: Bci) {
        let value = self.pop_operand(1);
        self.branch_on(condition, size, (value, Operand::Constant(0)), target);
    }

    pub(super) fn branch_on_pair(&mut self, condition: Condition, kind: Kind, target: Bci) {
        let right = self.pop_operand(kind.slots());
        let left = self.pop(kind.slots());
        self.branch_on(condition, Width::of(kind).size(), (left.into(), right), target);
    }

    pub(super) fn compare(&mut self, operation: CompareOp) {
        let absorbed = T::absorb_branch(self);
        match (operation, absorbed) {
            (CompareOp::Long, Some((condition, target))) => self.branch_on_pair(condition, Kind::Long, target),
            (CompareOp::Long, None) => {
                let (right, left, below) = (self.pop(2), self.pop(2), self.temp());
                self.masm.set_if(Less, Width::W64, (left, right.into()), below);
                self.masm.set_if(Greater, Width::W64, (left, right.into()), left);
                self.masm.binary(IntOp::Sub, Width::W32, left, below);
                self.push(Place::Reg(left), 1);
            }
            _ => self.compare_floats(operation, absorbed),
        }
    }

    fn compare_floats(&mut self, operation: CompareOp, absorbed: Option<(Condition, Bci)>) {
        let (slots, width) = (operation.kind().slots(), Width::of(operation.kind()));
        let (right, left) = (self.pop_float(slots), self.pop_float(slots));
        let nan_is_less = matches!(operation, CompareOp::FloatL | CompareOp::DoubleL);
        let branch = |masm: &mut MacroAssembler, condition: Condition, label: Label| {
            let on_nan = match condition {
                Less | LessOrEqual => nan_is_less,
                Greater | GreaterOrEqual => !nan_is_less,
                _ => condition == NotEqual,
            };
            masm.branch_float(condition, width, (left, right), on_nan, label);
        };
        if let Some((condition, target)) = absorbed {
            self.flush();
            return T::branch(self, target, &|masm, holds, label| branch(masm, condition.when(holds), label));
        }
        let (result, done) = (self.temp(), self.masm.new_label());
        for (value, condition) in [(-1, Less), (1, Greater)] {
            self.masm.mov(result, value);
            branch(&mut self.masm, condition, done);
        }
        self.masm.mov(result, 0);
        self.masm.bind(done);
        self.push(Place::Reg(result), 1);
    }

    pub(super) fn switch(&mut self, switch: Switch) {
        let key = self.pop(1);
        self.flush();
        T::switch(self, key, switch);
    }

    pub(super) fn throw(&mut self) {
        let exception = self.pop_object();
        self.call_runtime(RuntimeEntry::Throw, &[exception.into()]);
    }

    /// Counts down the counter at this offset in the method's data, and tiers up when it runs out.
    pub(super) fn count_toward_tier_up(&mut self, counter: usize) {
        if self.tier.counts() {
            let data = T::method_data(self);
            let slow = self.slow_path();
            self.masm.count_down_to_zero(data.at(counter), slow.label);
            self.rejoin(slow, |t| t.call_runtime(RuntimeEntry::TierUp, &[]));
            self.release_registers();
        }
    }

    /// What runs before the first instruction of a loop, each time around.
    pub fn loop_header(&mut self) {
        let slow = self.slow_path();
        self.masm.branch(Below, Size::Word, STACK, THREAD.at(Mutator::LIMIT_OFFSET), slow.label);
        self.rejoin(slow, |t| t.call_runtime(RuntimeEntry::Poll, &[]));
        self.count_toward_tier_up(std::mem::offset_of!(MethodData, loops_left));
    }
}
