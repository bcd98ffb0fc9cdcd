//! Control flow: the walk over a method's blocks, merges, loops, branches and switches.

use rjvm_classfile::Bci;
use rjvm_classfile::Kind;
use rjvm_classfile::bytecode::{Condition, Switch};

use super::outline::{counts, probabilities};
use super::{Builder, Parsed, Stop, survive};
use crate::Refusal;
use crate::code::{Reason, Resume};
use crate::ir::{Binary, Block, Check, Memory, Node, Op, Type, Value};
use crate::simplify::{Decision, Question};

/// A way out of a branch counts as never taken once the other ways were taken this often.
const CONVINCING_COUNT: u32 = 24;
/// A way out of a branch that is less likely than this is rare.
const RARE: f32 = 0.2;
/// A switch with fewer runs of keys becomes a tree of comparisons.
const FEWEST_FOR_TABLE: usize = 5;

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

/// The keys from `first` up to the next run's go to `target`.
#[derive(Clone, Copy)]
struct Run {
    first: i32,
    target: Option<Bci>,
    probability: f32,
}

const UNBALANCED: Refusal = Refusal::Unsuitable("its locking is not nested");

/// Whether a profile has enough counts for a zero among them to mean something.
fn is_convincing(counts: &[(Bci, u32)]) -> bool {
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
        let is_new = |&value: &Value| value != Value::NONE && matches!(graph[value].op, Op::New(_) | Op::NewArray(..));
        let holds_new = || self.scopes.iter().any(|scope| scope.frame.slots[..scope.frame.top].iter().any(is_new));
        if graph[self.editor.block()].probability < RARE && holds_new() {
            let state = self.capture(bci, self.scope().frame.top, Resume::Execute);
            self.editor.add(Node::new(Op::RarePath, None, &[]).at(state));
        }
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Parsed {
        let key = self.pop();
        if let Some(bits) = self.editor.graph.bits(key) {
            return Err(
                self.jump(switch.cases().find(|case| i64::from(case.0) == bits).map_or(switch.default, |case| case.1))
            );
        }
        let ways = counts(self.scope().body, self.scope().bci);
        let prunes = is_convincing(&ways) && self.may_guess(Reason::Unreached);
        let weights: Vec<f32> = probabilities(ways.iter().map(|way| way.1)).collect();
        let run = |first: i32, way: usize, share: f32| {
            let is_reached = !prunes || ways.iter().any(|other| other.0 == ways[way].0 && other.1 != 0);
            Run { first, target: is_reached.then_some(ways[way].0), probability: weights[way] * share }
        };
        let (default, gap_share) = (ways.len() - 1, 1.0 / ways.len() as f32);
        let mut runs = vec![run(i32::MIN, default, gap_share)];
        for (way, (case, _)) in switch.cases().enumerate() {
            runs.pop_if(|gap| gap.first == case);
            runs.push(run(case, way, 1.0));
            runs.extend(case.checked_add(1).map(|next| run(next, default, gap_share)));
        }
        runs.dedup_by(|next, kept| {
            kept.probability += if next.target == kept.target { next.probability } else { 0.0 };
            next.target == kept.target
        });
        self.search(key, &runs)
    }

    fn leave_switch(&mut self, target: Option<Bci>) -> Stop {
        match target {
            Some(bci) => self.jump(bci),
            None => self.deoptimize(Reason::Unreached),
        }
    }

    /// Finds the run that holds the key, which is in one of them.
    fn search(&mut self, key: Value, runs: &[Run]) -> Parsed {
        let weight = |runs: &[Run]| runs.iter().map(|run| run.probability).sum::<f32>();
        let (total, last) = (weight(runs), runs.len() - 1);
        if last == 0 {
            return Err(self.leave_switch(runs[0].target));
        }
        let span = i64::from(runs[last].first) - i64::from(runs[1].first);
        let has_favorite = runs.iter().any(|run| run.probability > 0.7 * total);
        if runs.len() >= FEWEST_FOR_TABLE + 2 && span <= 8 * runs.len() as i64 && !has_favorite {
            return self.table(key, runs, span as i32);
        }
        let mut below = 0.0;
        let middle = runs.iter().position(|run| {
            below += run.probability;
            below - run.probability / 2.0 >= total / 2.0
        });
        let (lower, upper) = runs.split_at(middle.unwrap_or(last).max(1));
        let pivot = self.editor.graph.int(upper[0].first);
        let blocks = self.fork(Question::compare(Condition::Lt, key, pivot), weight(lower) / total);
        for (block, half) in blocks.into_iter().zip([lower, upper]) {
            survive(self.resume(block).and_then(|()| self.search(key, half)))?;
        }
        Err(Stop::Ended)
    }

    /// Jumps through a table of `span` keys for all the runs but the first and the last.
    fn table(&mut self, key: Value, runs: &[Run], span: i32) -> Parsed {
        let (inner, outer) =
            (&runs[1..runs.len() - 1], [runs[0], Run { first: runs[1].first, ..runs[runs.len() - 1] }]);
        let index = self.editor.binary_with(Binary::Sub, key, inner[0].first.into());
        let limit = self.editor.graph.int(span);
        let within: f32 = inner.iter().map(|run| run.probability).sum();
        let beyond = outer[0].probability + outer[1].probability;
        let [inside, outside] = self.fork(Question::of(Check::Below, &[index, limit]), within / (within + beyond));
        let outer = &outer[..if outer[0].target == outer[1].target { 1 } else { 2 }];
        survive(self.resume(outside).and_then(|()| self.search(key, outer)))?;
        self.resume(inside)?;
        let (mut targets, mut shares, mut table) = (Vec::new(), Vec::new(), Vec::new());
        for (run, next) in inner.iter().zip(&runs[2..]) {
            let position = targets.iter().position(|&target| target == run.target).unwrap_or_else(|| {
                targets.push(run.target);
                shares.push(0.0);
                targets.len() - 1
            });
            shares[position] += run.probability / within;
            table.extend((run.first..next.first).map(|_| position as u16));
        }
        let terminator = Node::new(Op::Switch(self.editor.graph.tables.len() as u16), None, &[index]);
        self.editor.graph.tables.push(table);
        for (block, target) in self.fan_out(terminator, &shares).into_iter().zip(targets) {
            self.editor.resume(block);
            self.leave_switch(target);
        }
        Err(Stop::Ended)
    }
}
