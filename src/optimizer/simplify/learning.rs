//! Turns a test that has passed into facts about its operands.

use rjvm_classfile::Kind;
use rjvm_compiler::abi::ClassFlags;

use super::facts::Fact;
use super::{Editor, Question, Range};
use crate::ir::{Check, OnNull, Op, Test, Type, Value};

impl Editor<'_> {
    /// Notes that the answer to a question is yes, from here on.
    pub(super) fn learn(&mut self, Question { test, left, right }: Question) {
        let holds = !test.negated;
        self.facts.record_answer(self.block, (test.check, left, right), holds);
        match test.check {
            Check::Instance(class, on_null) if holds => {
                self.refine(left, Type { class: Some(class), exact: false, non_null: on_null != OnNull::Passes });
            }
            Check::Instance(_, OnNull::Passes) => self.refine(left, Type::NON_NULL),
            Check::Exact(class) if holds => self.refine(left, Type::exactly(class)),
            Check::Equal
                if !holds && self.graph[right].op == Op::Const(0) && self.graph.kind(left) == Kind::Reference =>
            {
                self.refine(left, Type::NON_NULL);
            }
            Check::Equal | Check::Less | Check::Below if self.graph.kind(left).is_integer() => {
                self.learn_order(test, left, right)
            }
            _ => {}
        }
    }

    fn learn_order(&mut self, test: Test, left: Value, right: Value) {
        let (ours, theirs) = (self.range(left), self.range(right));
        match (test.check, test.negated) {
            (Check::Equal, false) => self.bound(left, theirs),
            (Check::Equal, true) if theirs == Range::new(ours.low, ours.low) => {
                self.bound(left, Range::new(ours.low.saturating_add(1), ours.high));
            }
            (Check::Less, false) => {
                self.bound(left, Range::new(ours.low, theirs.high.saturating_sub(1)));
                self.bound(right, Range::new(ours.low.saturating_add(1), theirs.high));
            }
            (Check::Less, true) => {
                self.bound(left, Range::new(theirs.low, ours.high));
                self.bound(right, Range::new(theirs.low, ours.high));
            }
            (Check::Below, false) if theirs.low >= 0 => {
                self.bound(left, Range::new(0, ours.high));
                self.learn(Question::of(Check::Less, &[left, right]));
            }
            _ => {}
        }
    }

    /// Adds to what is known of a reference from here on.
    pub fn refine(&mut self, value: Value, learnt: Type) {
        let known = self.type_of(value);
        let is_sharper = match (learnt.class, known.class) {
            (Some(new), Some(old)) => !known.exact && (new.is_subtype_of(&old) || old.is(ClassFlags::INTERFACE)),
            (new, _) => new.is_some(),
        };
        let ty = Type { non_null: known.non_null || learnt.non_null, ..if is_sharper { learnt } else { known } };
        let ty = Type { exact: ty.exact || ty.class.is_some_and(|class| class.is(ClassFlags::FINAL)), ..ty };
        if ty != known && !self.graph[value].op.is_constant() {
            self.facts.record(self.block, value, Fact::Type(ty));
        }
    }

    /// What holds of a value that is one of two.
    pub fn either(&self, a: Type, b: Type) -> Type {
        let class = a
            .class
            .zip(b.class)
            .and_then(|(a, b)| if a.is_subtype_of(&b) { Some(b) } else { b.is_subtype_of(&a).then_some(a) });
        Type { class, exact: a.exact && b.exact && a.class == b.class, non_null: a.non_null && b.non_null }
    }
}
