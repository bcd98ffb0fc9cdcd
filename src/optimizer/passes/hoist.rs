//! Moves what does not change out of loops, and checks a counter's whole range once.
//!
//! A guard that moves takes the state of the loop's entry. It may then fail where the loop would never have
//! reached it, in which case the next compilation leaves that loop's guards alone.
//!
//! A load may move only if whatever makes it safe holds before the loop: no test that stays behind looks at
//! its object, and its index was checked by a guard that moved.

use rjvm_classfile::Kind;

use super::clobbered_by;
use super::counted::Counted;
use crate::code::Reason;
use crate::ir::{Binary, Block, Check, Graph, Loop, Memory, Node, Op, Shape, StateId, Test, Unary, Value};
use crate::vm::Vm;

/// Nothing moves from a block that runs in fewer than this share of the iterations.
const WARM: f32 = 0.1;

struct Hoister<'a> {
    graph: &'a mut Graph,
    shape: &'a Shape,
    cycle: &'a Loop,
    preheader: Block,
    entry: StateId,
    clobbered: Vec<Memory>,
    /// The references that tests within the loop have looked at so far.
    tested: Vec<Value>,
    /// The index and the length of each range check that moved.
    checked: Vec<(Value, Value)>,
}

pub fn hoist_from_loops(graph: &mut Graph, vm: &dyn Vm, speculates: bool) -> bool {
    let shape = Shape::of(graph);
    let frequencies = shape.frequencies(graph);
    let mut has_changed = false;
    for cycle in &shape.loops {
        let (header, preheader) = (cycle.header, graph[cycle.header].predecessors[0]);
        let polled = graph[graph[header].nodes[0]].state.expect("a loop starts with a poll");
        let on_entry = |graph: &Graph, value: Value| {
            if graph[value].op == Op::Phi && graph[value].block == header { graph[value].inputs[0] } else { value }
        };
        let entry = graph.map_state(polled, on_entry);
        let may_guess = |reason| speculates && !vm.has_failed(graph[entry].method, graph[entry].bci, reason);
        let (moves_guards, checks_ranges) = (may_guess(Reason::Hoisting), may_guess(Reason::Range));
        let (before, clobbered) = (graph[preheader].nodes.len(), clobbered_by(graph, &shape, cycle));
        let mut hoister = Hoister {
            graph,
            shape: &shape,
            cycle,
            preheader,
            entry,
            clobbered,
            tested: Vec::new(),
            checked: Vec::new(),
        };
        hoister.hoist(&frequencies, moves_guards);
        if checks_ranges {
            hoister.check_ranges();
        }
        has_changed |= graph[preheader].nodes.len() != before;
    }
    has_changed
}

impl Hoister<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.shape.is_invariant(self.graph, self.cycle, value)
    }

    fn runs_every_time(&self, block: Block) -> bool {
        self.shape.dominates(block, self.graph[self.cycle.header].predecessors[1])
    }

    fn hoist(&mut self, frequencies: &[f32], moves_guards: bool) {
        // After a branch on an invariant, a guard may well be one that the branch makes safe.
        let mut has_invariant_branch = false;
        for &block in self.shape.blocks_of(self.cycle) {
            let is_warm = frequencies[block.index()] >= WARM * frequencies[self.cycle.header.index()];
            let moves_guards = moves_guards && (!has_invariant_branch || self.runs_every_time(block));
            for value in std::mem::take(&mut self.graph[block].nodes) {
                let node = &self.graph[value];
                let is_invariant = node.inputs.iter().all(|&input| self.is_invariant(input));
                if is_warm && is_invariant && self.can_move(node, moves_guards) {
                    self.move_out(value);
                    continue;
                }
                if matches!(node.op, Op::Guard(..) | Op::Branch(_)) {
                    has_invariant_branch |= is_invariant && node.op.is_terminator();
                    self.tested.extend(node.inputs.iter().filter(|&&input| self.graph.kind(input) == Kind::Reference));
                }
                self.graph[block].nodes.push(value);
            }
        }
    }

    fn can_move(&self, node: &Node, moves_guards: bool) -> bool {
        let is_safe_object = || !self.tested.contains(&node.inputs[0]);
        let is_safe_test = |test: Test| test.check.arity() == 2 || is_safe_object();
        match node.op {
            Op::Guard(test, reason) => moves_guards && reason != Reason::Harmless && is_safe_test(test),
            Op::Select(test) => is_safe_test(test),
            Op::ArrayLength | Op::ClassOf => is_safe_object(),
            Op::Binary(Binary::Div | Binary::Rem) => matches!(node.kind, Some(Kind::Float | Kind::Double)),
            Op::Load(access) => {
                let is_length = |length: Value| {
                    self.graph[length].op == Op::ArrayLength && self.graph[length].inputs[0] == node.inputs[0]
                };
                let is_checked =
                    || self.checked.iter().any(|&(index, length)| index == node.inputs[1] && is_length(length));
                let is_fixed = access.memory.is_tracked()
                    && !self.clobbered.iter().any(|&written| access.memory.is_changed_by(written));
                !access.ordered && is_fixed && is_safe_object() && (access.scale == 0 || is_checked())
            }
            op => op.is_pure(),
        }
    }

    fn move_out(&mut self, value: Value) {
        let node = &mut self.graph[value];
        if let Op::Guard(test, _) = node.op {
            self.checked.extend((test == Check::Below.holds()).then(|| (node.inputs[0], node.inputs[1])));
            (node.op, node.state) = (Op::Guard(test, Reason::Hoisting), Some(self.entry));
        }
        self.graph.place_before_terminator(self.preheader, value);
    }

    fn add(&mut self, node: Node) -> Value {
        let value = self.graph.create(node);
        self.graph.place_before_terminator(self.preheader, value);
        value
    }

    fn widen(&mut self, value: Value) -> Value {
        self.add(Node::new(Op::Unary(Unary::Convert), Some(Kind::Long), &[value]))
    }

    fn combine(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let right = self.graph.long(right);
        self.add(Node::new(Op::Binary(op), Some(Kind::Long), &[left, right]))
    }

    fn require_at_most(&mut self, smaller: Value, larger: Value) {
        self.add(Node::new(Op::Guard(Check::Less.fails(), Reason::Range), None, &[larger, smaller]).at(self.entry));
    }

    /// Takes an index apart as `counter * scale + constant + invariant`.
    fn linear(&self, index: Value, counter: Value) -> Option<(i64, i64, Option<Value>)> {
        let node = &self.graph[index];
        let (Op::Binary(op), &[left, right]) = (node.op, &node.inputs[..]) else {
            return (index == counter).then_some((1, 0, None));
        };
        let (varying, fixed) = if op == Binary::Add && self.is_invariant(left) { (right, left) } else { (left, right) };
        let (scale, constant, invariant) =
            Some(varying).filter(|_| self.is_invariant(fixed)).and_then(|varying| self.linear(varying, counter))?;
        let scaled = |factor: i64| {
            (invariant.is_none() && scale * factor <= 1 << 16).then_some((scale * factor, constant * factor, None))
        };
        match (op, self.graph.bits(fixed)) {
            (Binary::Add, Some(bits)) => Some((scale, constant + bits, invariant)),
            (Binary::Add, None) if invariant.is_none() => Some((scale, constant, Some(fixed))),
            (Binary::Mul, Some(factor @ 1..1024)) => scaled(factor),
            (Binary::Shl, Some(distance @ 0..10)) => scaled(1 << distance),
            _ => None,
        }
    }

    /// Replaces the range checks of indexes that follow the counter with checks of their two extremes.
    fn check_ranges(&mut self) {
        let Some(counted) =
            Counted::find(self.graph, self.shape, self.cycle).filter(|counted| self.is_invariant(counted.limit))
        else {
            return;
        };
        let test_block = self.graph[counted.test].block;
        let mut extremes = None;
        for &block in self.shape.blocks_of(self.cycle).iter().filter(|&&block| self.shape.dominates(test_block, block))
        {
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            let mut is_after_test = block != test_block;
            nodes.retain(|&value| {
                let node = self.graph[value].clone();
                let is_check = is_after_test && matches!(node.op, Op::Guard(test, _) if test == Check::Below.holds());
                is_after_test |= value == counted.test;
                let index = is_check.then(|| self.linear(node.inputs[0], counted.counter)).flatten();
                // An index near the counter that is used only sometimes is likely to be tested first.
                let index = index.filter(|&index| {
                    self.is_invariant(node.inputs[1]) && (index == (1, 0, None) || self.runs_every_time(block))
                });
                let Some(index) = index else { return true };
                let extremes = *extremes.get_or_insert_with(|| self.extremes(&counted));
                self.check_extremes(extremes, index, node.inputs[1]);
                false
            });
            self.graph[block].nodes = nodes;
        }
    }

    /// The counter's least value, and one more than its greatest, having made sure that it does not overflow.
    fn extremes(&mut self, counted: &Counted) -> [Value; 2] {
        let (first, limit) = (self.widen(counted.first), self.widen(counted.limit));
        let reach = i64::from(counted.is_inclusive);
        if counted.stride > 0 {
            let highest = self.graph.long(i64::from(i32::MAX) - counted.stride + 1 - reach);
            self.require_at_most(limit, highest);
            [first, self.combine(Binary::Add, limit, reach)]
        } else {
            let lowest = self.graph.long(i64::from(i32::MIN) - counted.stride - 1 + reach);
            self.require_at_most(lowest, limit);
            [self.combine(Binary::Add, limit, 1 - reach), self.combine(Binary::Add, first, 1)]
        }
    }

    fn check_extremes(
        &mut self,
        [least, end]: [Value; 2],
        (scale, constant, invariant): (i64, i64, Option<Value>),
        length: Value,
    ) {
        let mut index = |counter: Value, extra: i64| {
            let scaled = self.combine(Binary::Mul, counter, scale);
            let shifted = self.combine(Binary::Add, scaled, constant + extra);
            let Some(invariant) = invariant else { return shifted };
            let wide = self.widen(invariant);
            self.add(Node::new(Op::Binary(Binary::Add), Some(Kind::Long), &[shifted, wide]))
        };
        let (lowest, beyond) = (index(least, 0), index(end, 1 - scale));
        let (zero, length) = (self.graph.long(0), self.widen(length));
        self.require_at_most(zero, lowest);
        self.require_at_most(beyond, length);
    }
}
