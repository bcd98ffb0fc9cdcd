//! Recognizes loops that step an `int` towards a limit.

use rjvm_classfile::Kind;

use crate::ir::{Block, Check, Graph, Loop, Op, Shape, Value};
use crate::simplify::Question;

pub struct Counted {
    /// A phi of the header.
    pub counter: Value,
    pub first: Value,
    pub stride: i64,
    /// May vary within the loop.
    pub limit: Value,
    /// Whether the loop goes on when the counter equals the limit.
    pub is_inclusive: bool,
    /// The branch or guard that every iteration must pass to go round again.
    pub test: Value,
}

impl Counted {
    pub fn find(graph: &Graph, shape: &Shape, cycle: &Loop) -> Option<Counted> {
        let latch = graph[cycle.header].predecessors[1];
        let on_every_path = shape.blocks_of(cycle).iter().filter(|&&block| shape.dominates(block, latch));
        on_every_path.flat_map(|&block| &graph[block].nodes).find_map(|&node| {
            let is_inside = |position: usize| shape.contains(cycle, graph[graph[node].block].successors[position]);
            let stays = match graph[node].op {
                Op::Guard(test, _) => test,
                Op::Branch(test) if is_inside(0) != is_inside(1) => test.negated_if(is_inside(1)),
                _ => return None,
            };
            let question = Some(Question::new(stays, &graph[node].inputs)).filter(|_| stays.check == Check::Less)?;
            Counted::with(graph, cycle.header, node, question, true)
                .or_else(|| Counted::with(graph, cycle.header, node, question, false))
        })
    }

    fn with(graph: &Graph, header: Block, test: Value, stays: Question, is_left: bool) -> Option<Counted> {
        let (counter, limit) = if is_left { (stays.left, stays.right) } else { (stays.right, stays.left) };
        let phi = Some(&graph[counter])
            .filter(|phi| phi.op == Op::Phi && phi.block == header && phi.kind == Some(Kind::Int))?;
        let (base, stride) = graph.base_and_offset(phi.inputs[1]);
        let is_inclusive = stays.test.negated;
        let approaches = base == counter && stride != 0 && (stride > 0) == (is_left != is_inclusive);
        approaches.then_some(Counted { counter, first: phi.inputs[0], stride, limit, is_inclusive, test })
    }

    /// Whether the counter cannot overflow, whatever the limit.
    pub fn never_wraps(&self) -> bool {
        self.stride.abs() == 1 && !self.is_inclusive
    }
}
