//! Tests: as branches, and as choices between values.

use rjvm_classfile::bytecode::CompareOp;
use rjvm_compiler::abi::object;
use rjvm_compiler::masm::{Condition, IntOp, Label, Operand, Reg, Size, Supertype, Width};

use super::Emitter;
use super::needs::is_plain;
use crate::allocate::{Location, Placed};
use crate::ir::{Check, OnNull, Test};

impl Emitter<'_> {
    /// A plain test as a condition on a register and an operand.
    fn comparison(&self, test: Test, placed: &Placed) -> (Condition, Width, (Reg, Operand)) {
        if test.check == Check::InBounds {
            let operands = (placed.general(0), placed.general(1).at(object::LENGTH).into());
            return (Condition::Below.when(!test.negated), Width::W32, operands);
        }
        let is_swapped = matches!(placed.inputs[0], Location::Constant(_));
        let condition = match (test.check, is_swapped) {
            (Check::Less, false) => Condition::Less,
            (Check::Less, true) => Condition::Greater,
            (Check::Below, false) => Condition::Below,
            (Check::Below, true) => Condition::Above,
            (Check::Disjoint, _) => Condition::Disjoint,
            _ => Condition::Equal,
        };
        let operands = (placed.general(is_swapped.into()), placed.operand((!is_swapped).into()));
        (condition.when(!test.negated), Width::of(self.input_kind(placed, 0)), operands)
    }

    /// Jumps to `target` if the test holds.
    pub(super) fn branch_if(&mut self, test: Test, placed: &Placed, target: Label) {
        if is_plain(self.graph, test, self.graph[placed.value].inputs[0]) {
            let (condition, width, (left, right)) = self.comparison(test, placed);
            return self.masm.branch(condition, width.size(), left, right, target);
        }
        let equal = Condition::Equal.when(!test.negated);
        let after = self.masm.new_label();
        let (passed, failed) = if test.negated { (after, target) } else { (target, after) };
        match test.check {
            Check::Exact(class) => {
                self.masm.branch(equal, Size::U32, placed.general(0).at(object::CLASS), class.0.address(), target)
            }
            Check::Instance(class, on_null) => {
                let (object, actual) = (placed.general(0), placed.temporary(0));
                if on_null != OnNull::Impossible {
                    self.masm.branch(
                        Condition::Equal,
                        Size::Word,
                        object,
                        0,
                        if on_null == OnNull::Passes { passed } else { failed },
                    );
                }
                self.masm.load_class(actual, object);
                if class.is_primary() {
                    self.masm.branch(equal, Size::U32, actual.at(class.check_offset), class.0.address(), target);
                } else {
                    self.check_subtype(
                        actual,
                        Supertype::Known(class.0),
                        placed.temporary(1),
                        (!test.negated).then_some(passed),
                        failed,
                    );
                }
            }
            Check::Subtype => {
                let supertype = Supertype::In(placed.general(1));
                self.check_subtype(
                    placed.general(0),
                    supertype,
                    placed.temporary(0),
                    (!test.negated).then_some(passed),
                    failed,
                );
            }
            check => {
                let condition = match check {
                    Check::Less => Condition::Less,
                    Check::LessOrEqual => Condition::LessOrEqual,
                    _ => Condition::Equal,
                };
                let (width, operands) = (Width::of(self.input_kind(placed, 0)), (placed.float(0), placed.float(1)));
                self.masm.branch_float(condition.when(!test.negated), width, operands, test.negated, target);
            }
        }
        self.masm.bind(after);
    }

    fn check_subtype(
        &mut self,
        class: Reg,
        supertype: Supertype<'_>,
        temporary: Reg,
        passed: Option<Label>,
        failed: Label,
    ) {
        self.masm.check_subtype(class, supertype, temporary, failed);
        passed.into_iter().for_each(|passed| self.masm.jump(passed));
    }

    pub(super) fn select(&mut self, test: Test, placed: &Placed) {
        let (if_so, result) = (test.check.arity(), placed.result());
        if !is_plain(self.graph, test, self.graph[placed.value].inputs[0]) {
            let done = self.masm.new_label();
            self.fetch(placed, if_so + 1, result);
            self.branch_if(test.negated_if(true), placed, done);
            self.fetch(placed, if_so, result);
            return self.masm.bind(done);
        }
        let (condition, width, operands) = self.comparison(test, placed);
        match (placed.inputs[if_so], placed.inputs[if_so + 1]) {
            (Location::Constant(first), Location::Constant(second)) if first == second => {
                self.fetch(placed, if_so, result)
            }
            (Location::Constant(first), _) => self.masm.set_if(condition.when(first == 1), width, operands, result),
            _ => {
                self.fetch(placed, if_so + 1, result);
                self.masm.move_if(condition, width, operands, result, placed.general(if_so));
            }
        }
    }

    pub(super) fn compare_three_ways(&mut self, op: CompareOp, placed: &Placed) {
        let (result, done) = (placed.result(), self.masm.new_label());
        if op == CompareOp::Long {
            let operands = (placed.general(0), placed.operand(1));
            self.masm.set_if(Condition::Greater, Width::W64, operands, result);
            self.masm.branch(Condition::GreaterOrEqual, Size::Word, operands.0, operands.1, done);
            self.masm.binary(IntOp::Sub, Width::W32, result, 1);
            return self.masm.bind(done);
        }
        let operands = (placed.float(0), placed.float(1));
        for (condition, outcome) in [(Condition::Less, -1), (Condition::Equal, 0), (Condition::Greater, 1)] {
            self.masm.load(Size::U32, result, outcome);
            self.masm.branch_float(condition, Width::of(op.kind()), operands, false, done);
        }
        self.masm.load(Size::U32, result, if matches!(op, CompareOp::FloatL | CompareOp::DoubleL) { -1 } else { 1 });
        self.masm.bind(done);
    }
}
