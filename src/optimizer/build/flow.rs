//! Control flow: the walk over a method's blocks, merges, loops and branches.

use rjvm_classfile::{Bci, Kind};

use super::outline::{counts, probabilities};
use super::{Builder, Parsed, Stop, survive};
use crate::Refusal;
use crate::code::{Reason, Resume};
use crate::ir::{Block, Memory, Node, Op, Type, Value};
use crate::simplify::{Decision, Question};

/// A way out of a branch counts as never taken once the other ways were taken this often.
const CONVINCING_COUNT: u32 = 24;
/// A way out of a branch that is less likely than this is rare.
const RARE: f32 = 0.2;

/// A block without a terminator, and the values that it carries to wherever it goes.
pub struct Edge {
    pub block: Block,
    pub values: Vec<Value>,
    /// How many of the values are locked objects.
    pub locks: usize,
}

/// A loop whose back edges are still being collected.
pub struct OpenLoop {
    piece: Block,
    header: Block,
    /// What the header's frame holds.
    entry: Edge,
}

pub const UNBALANCED: Refusal = Refusal::Unsuitable("its locking is not nested");

/// Whether a profile has enough counts for a zero among them to mean something.
pub fn is_convincing(counts: &[(Bci, u32)]) -> bool {
    counts.iter().fold(0_u32, |total, way| total.saturating_add(way.1)) >= CONVINCING_COUNT
}

impl Builder<'_> {
    /// Parses the innermost scope from `first`, and pops it. Yields its returns and its escaping exceptions.
    pub(super) fn parse_scope(&mut self, first: Bci) -> Result<(Vec<Edge>, Vec<Edge>), Refusal> {
        let outline = self.scope().outline.clone();
        self.jump(first);
        for &piece in &outline.shape.order[1..] {
            self.check_size()?;
            survive(self.parse_piece(piece))?;
        }
        while let Some(cycle) = self.scope_mut().loops.pop() {
            survive(self.close_loop(cycle))?;
        }
        let scope = self.scopes.pop().expect("a method is being parsed");
        Ok((scope.returns, scope.escapes))
    }

    fn parse_piece(&mut self, piece: Block) -> Parsed {
        let edges = std::mem::take(&mut self.scope_mut().pending[piece.index()]);
        let locks = edges.first().ok_or(Stop::Ended)?.locks;
        let values = self.merge(edges)?;
        let (outline, code) = (self.scope().outline.clone(), self.scope().body.code);
        let block = &outline.flow.blocks()[outline.block_of(piece)];
        let scope = self.scope_mut();
        let (slots, locked) = values.split_at(values.len() - locks);
        scope.frame.slots[..slots.len()].copy_from_slice(slots);
        (scope.frame.top, scope.frame.locks, scope.piece) = (slots.len(), locked.into(), piece);
        if let Some(id) = outline.shape.loop_headed_by(piece) {
            self.open_loop(block.start, &outline.assigned[id]);
        }
        let mut bci = block.start;
        while bci < block.end {
            let (instruction, next) = code.instruction_at(bci);
            let scope = self.scope_mut();
            (scope.bci, scope.start) = (bci, (scope.frame.top, None));
            self.parse(instruction, next)?;
            bci = next;
        }
        Err(self.jump(block.end))
    }

    /// The current block, left open with these values.
    pub(super) fn edge(&self, values: Vec<Value>) -> Edge {
        Edge { block: self.editor.block(), values, locks: 0 }
    }

    fn frame_edge(&self) -> Edge {
        let frame = &self.scope().frame;
        Edge { locks: frame.locks.len(), ..self.edge([&frame.slots[..frame.top], &frame.locks].concat()) }
    }

    /// Ends the path with a jump to a bci of the current method.
    pub(super) fn jump(&mut self, bci: Bci) -> Stop {
        let mut edge = self.frame_edge();
        let scope = self.scope_mut();
        let target = scope.outline.target(scope.piece, bci);
        let live = scope.outline.liveness.at_block(scope.outline.block_of(target));
        for slot in (0..scope.body.code.max_locals.into()).filter(|&slot| !live.contains(slot)) {
            edge.values[slot] = Value::NONE;
        }
        scope.pending[target.index()].push(edge);
        Stop::Ended
    }

    /// Continues where the edges meet, and yields their values there.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Parsed<Vec<Value>> {
        let mut values = edges.first_mut().map(|edge| edge.values.clone()).ok_or(Stop::Ended)?;
        if let [only] = &edges[..] {
            self.editor.resume(only.block);
            return Ok(values);
        }
        if edges.iter().any(|edge| edge.locks != edges[0].locks) {
            return Err(UNBALANCED.into());
        }
        let block = self.editor.graph.new_block();
        let mut references = Vec::new();
        for (slot, value) in values.iter_mut().enumerate() {
            if edges.iter().any(|edge| edge.values[slot] == Value::NONE) {
                *value = Value::NONE;
            } else if edges.iter().any(|edge| edge.values[slot] != *value) {
                let inputs: Vec<Value> = edges.iter().map(|edge| edge.values[slot]).collect();
                let kind = self.editor.graph.kind(*value);
                *value = self.editor.graph.append(block, Node::new(Op::Phi, Some(kind), &inputs));
                references.extend((kind == Kind::Reference).then_some((*value, Vec::new())));
            }
        }
        for (position, edge) in edges.iter().enumerate() {
            for (phi, types) in &mut references {
                self.editor.resume(edge.block);
                let input = self.editor.graph[*phi].inputs[position];
                types.push(self.editor.graph.bits(input).is_none().then(|| self.editor.type_of(input)));
            }
            self.editor.graph.goto(edge.block, block);
        }
        for (phi, types) in references {
            let ty = types.iter().flatten().copied().reduce(|a, b| self.editor.either(a, b)).unwrap_or_default();
            self.editor.graph[phi].ty = Type { non_null: ty.non_null && !types.contains(&None), ..ty };
        }
        self.editor.enter(block, None);
        Ok(values)
    }

    fn open_loop(&mut self, bci: Bci, assigned: &[bool]) {
        let header = self.editor.graph.new_block();
        self.editor.graph.goto(self.editor.block(), header);
        // What the loop writes is not known yet. It cannot write to final fields of objects that exist already.
        self.editor.enter(header, Some(&[Memory::Unknown]));
        for slot in (0..self.scope().frame.top).filter(|&slot| assigned.get(slot) != Some(&false)) {
            let first = self.scope().frame.slots[slot];
            if first != Value::NONE {
                let phi = Node::new(Op::Phi, self.editor.graph[first].kind, &[first]);
                self.scope_mut().frame.slots[slot] = self.editor.graph.append(header, phi);
            }
        }
        let state = self.capture(bci, self.scope().frame.top, Resume::Execute);
        self.editor.add(Node::new(Op::Poll, None, &[]).at(state));
        let cycle = OpenLoop { piece: self.scope().piece, header, entry: self.frame_edge() };
        self.scope_mut().loops.push(cycle);
    }

    fn close_loop(&mut self, cycle: OpenLoop) -> Parsed {
        let edges = std::mem::take(&mut self.scope_mut().pending[cycle.piece.index()]);
        if edges.iter().any(|edge| edge.locks != cycle.entry.locks) {
            return Err(UNBALANCED.into());
        }
        let values = self.merge(edges)?;
        let latch = self.editor.block();
        let graph = &mut self.editor.graph;
        for (&first, again) in cycle.entry.values.iter().zip(values).filter(|pair| *pair.0 != Value::NONE) {
            if graph[cycle.header].phis.contains(&first) && graph[first].inputs.len() == 1 {
                graph[first].inputs.push(again);
            } else if first != again {
                return Err(UNBALANCED.into());
            }
        }
        graph.goto(latch, cycle.header);
        Ok(())
    }

    /// Ends the current block with a terminator, and enters a successor for each probability.
    pub(super) fn fan_out(&mut self, terminator: Node, probabilities: &[f32]) -> Vec<Block> {
        let from = self.editor.block();
        self.editor.add(terminator);
        let enter = |&probability: &f32| {
            let block = self.editor.graph.new_block();
            self.editor.graph[block].probability = probability;
            self.editor.graph.connect(from, block);
            self.editor.enter(block, None);
            block
        };
        probabilities.iter().map(enter).collect()
    }

    /// Splits the path. Yields the blocks for yes and for no, where those can happen.
    pub(super) fn fork(&mut self, question: Question, probability: f32) -> [Option<Block>; 2] {
        match self.editor.decide(question) {
            Decision::Known(holds) => [holds, !holds].map(|is_taken| is_taken.then(|| self.editor.block())),
            Decision::Open(question) => {
                let branch = Node::new(Op::Branch(question.test), None, &question.inputs());
                let blocks = self.fan_out(branch, &[probability, 1.0 - probability]);
                [Some(blocks[0]), Some(blocks[1])]
            }
        }
    }

    pub(super) fn resume(&mut self, block: Option<Block>) -> Parsed {
        block.map(|block| self.editor.resume(block)).ok_or(Stop::Ended)
    }

    /// Builds `if question { if_so } else { if_not }`, and yields its value.
    pub(super) fn choose(
        &mut self,
        question: Question,
        probability: f32,
        if_so: impl FnOnce(&mut Self) -> Parsed<Value>,
        if_not: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let [yes, no] = self.fork(question, probability);
        let first = survive(self.resume(yes).and_then(|()| if_so(self)))?.map(|value| self.edge(vec![value]));
        let second = survive(self.resume(no).and_then(|()| if_not(self)))?.map(|value| self.edge(vec![value]));
        Ok(self.merge(first.into_iter().chain(second).collect())?[0])
    }

    /// A conditional branch, which jumps if the answer is yes.
    pub(super) fn branch(&mut self, question: Question) -> Parsed {
        let ways = counts(self.scope().body, self.scope().bci);
        let question = match self.editor.decide(question) {
            Decision::Known(holds) => return Err(self.jump(ways[usize::from(!holds)].0)),
            Decision::Open(question) => question,
        };
        let untaken = ways.iter().position(|way| way.1 == 0).filter(|_| is_convincing(&ways));
        if let Some(untaken) = untaken {
            // The interpreter would go on at the other target, where the operands and often more are dead.
            let scope = self.scope_mut();
            (scope.bci, scope.start) = (ways[untaken].0, (scope.frame.top, None));
        }
        if let Some(untaken) = untaken.filter(|_| self.may_guess(Reason::Unreached)) {
            self.guard(question.negated_if(untaken == 0), Reason::Unreached)?;
            return Err(self.jump(ways[1 - untaken].0));
        }
        let probability = probabilities(ways.iter().map(|way| way.1)).next().unwrap_or_default();
        for (block, way) in self.fork(question, probability).into_iter().zip(&ways) {
            if self.resume(block).is_ok() {
                self.mark_if_rare(way.0);
                self.jump(way.0);
            }
        }
        Err(Stop::Ended)
    }

    /// Lets the objects that the frames hold be allocated at the start of the current block, if that seldom runs.
    fn mark_if_rare(&mut self, bci: Bci) {
        let graph = &self.editor.graph;
        let is_new = |&value: &Value| value != Value::NONE && graph[value].op.is_new();
        let holds_new = || self.scopes.iter().any(|scope| scope.frame.slots[..scope.frame.top].iter().any(is_new));
        if graph[self.editor.block()].probability < RARE && holds_new() {
            let state = self.capture(bci, self.scope().frame.top, Resume::Execute);
            self.editor.add(Node::new(Op::RarePath, None, &[]).at(state));
        }
    }
}
