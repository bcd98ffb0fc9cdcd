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

    /// Asks whether the loop would go on with this counter and this limit.
    pub fn stays(&self, counter: Value, limit: Value) -> Question {
        let operands = if (self.stride > 0) != self.is_inclusive { [counter, limit] } else { [limit, counter] };
        Question::of(Check::Less, &operands).negated_if(self.is_inclusive)
    }

    /// Whether the counter cannot overflow, whatever the limit.
    pub fn never_wraps(&self) -> bool {
        self.stride.abs() == 1 && !self.is_inclusive
    }
}

/// A counted loop that is a poll, a test against a fixed limit, and a body without branches.
pub struct Straight {
    pub counted: Counted,
    pub body: Vec<Value>,
}

impl Straight {
    /// `None` also if the loop seldom runs `fewest_trips` times.
    pub fn find(
        graph: &Graph,
        shape: &Shape,
        frequencies: &[f32],
        cycle: &Loop,
        fewest_trips: f32,
    ) -> Option<Straight> {
        let entries = frequencies[graph[cycle.header].predecessors[0].index()];
        let is_long = cycle.span.len() <= 2 && frequencies[cycle.header.index()] >= fewest_trips * entries;
        let counted = is_long.then(|| Counted::find(graph, shape, cycle))??;
        let nodes: Vec<Value> = shape.blocks_of(cycle).iter().flat_map(|&block| &graph[block].nodes).copied().collect();
        let [_poll, test, body @ .., _jump] = &nodes[..] else { return None };
        let is_straight = *test == counted.test && body.iter().all(|&node| !graph[node].op.is_terminator());
        (is_straight && shape.is_invariant(graph, cycle, counted.limit))
            .then(|| Straight { counted, body: body.to_vec() })
    }
}
