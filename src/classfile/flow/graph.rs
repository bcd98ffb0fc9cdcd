//! Basic blocks and the edges between them.
//!
//! Invariant: a handler covers a block wholly or not at all. Edges to handlers are not stored, since there can be
//! one for every pair of block and handler.

use std::ops::Range;

use crate::bytecode::Instructions;
use crate::{Bci, Code, Handler, Instruction};

/// An index into [`ControlFlow::blocks`].
pub type BlockId = usize;

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub start: Bci,
    /// The bci of the last instruction.
    pub last: Bci,
    pub end: Bci,
    /// The reachable blocks that jump or fall to this one; neither handler edges nor the method's entry count.
    pub predecessor_count: u32,
    pub is_reachable: bool,
    pub is_handler: bool,
    /// Whether an edge, to a handler or not, leads here from no earlier in reverse postorder. Every cycle has one.
    pub is_loop_header: bool,
    successors: Range<usize>,
}

impl Block {
    pub fn instructions<'a>(&self, code: &'a Code) -> Instructions<'a> {
        Instructions::new(&code.bytecode()[..self.end as usize], self.start)
    }
}

#[derive(Clone, Debug)]
pub struct ControlFlow {
    blocks: Vec<Block>,
    successors: Vec<BlockId>,
    handlers: Vec<(Handler, BlockId)>,
    reverse_postorder: Vec<BlockId>,
}

impl ControlFlow {
    /// A `jsr` leads both to its subroutine and to the next instruction, and a `ret` nowhere.
    pub fn new(code: &Code) -> Self {
        let blocks = find_blocks(code);
        let mut graph = ControlFlow { blocks, successors: vec![], handlers: vec![], reverse_postorder: vec![] };
        for handler in code.handlers() {
            let target = graph.block_at(handler.target);
            graph.blocks[target].is_handler = true;
            graph.handlers.push((handler, target));
        }
        graph.link(code);
        graph.order();
        graph
    }

    /// By ascending bci, unreachable ones included. The first is the entry.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The block that contains `bci`.
    pub fn block_at(&self, bci: Bci) -> BlockId {
        self.blocks.partition_point(|block| block.start <= bci) - 1
    }

    /// Where the block jumps or falls to, each once, by ascending bci.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[self.blocks[block].successors.clone()]
    }

    /// The handlers that cover the block, in the order in which they are tried, each with its first block.
    pub fn handlers(&self, block: BlockId) -> impl Iterator<Item = (Handler, BlockId)> {
        let start = self.blocks[block].start;
        self.handlers.iter().copied().filter(move |(handler, _)| handler.covers(start))
    }

    /// The reachable blocks. Each comes before its successors and handlers, except for loop headers.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    fn link(&mut self, code: &Code) {
        let mut targets = Vec::new();
        for id in 0..self.blocks.len() {
            let (last, _) = code.instruction_at(self.blocks[id].last);
            last.for_each_target(|target| targets.push(self.block_at(target)));
            // Code that never runs may fall off the end.
            if (last.falls_through() || matches!(last, Instruction::Jsr(_))) && id + 1 < self.blocks.len() {
                targets.push(id + 1);
            }
            targets.sort_unstable();
            targets.dedup();
            let first = self.successors.len();
            self.successors.append(&mut targets);
            self.blocks[id].successors = first..self.successors.len();
        }
    }

    /// A depth-first search. It takes later bcis first, which keeps the order close to the bytecode's.
    fn order(&mut self) {
        let mut is_on_path = vec![false; self.blocks.len()];
        // Each block of the path, with how many of its successors and of all handlers are still to be looked at.
        let mut path = Vec::new();
        let mut entered = Some(0);
        loop {
            if let Some(id) = entered.take() {
                (self.blocks[id].is_reachable, is_on_path[id]) = (true, true);
                path.push((id, self.successors(id).len(), self.handlers.len()));
            }
            let Some((id, successors_left, handlers_left)) = path.last_mut() else { break };
            let start = self.blocks[*id].start;
            let covering = self.handlers[..*handlers_left].iter().rposition(|(handler, _)| handler.covers(start));
            *handlers_left = covering.unwrap_or(0);
            let next = if let Some(position) = covering {
                self.handlers[position].1
            } else if *successors_left > 0 {
                *successors_left -= 1;
                let next = self.successors(*id)[*successors_left];
                self.blocks[next].predecessor_count += 1;
                next
            } else {
                is_on_path[*id] = false;
                self.reverse_postorder.push(*id);
                path.pop();
                continue;
            };
            self.blocks[next].is_loop_header |= is_on_path[next];
            entered = (!self.blocks[next].is_reachable).then_some(next);
        }
        self.reverse_postorder.reverse();
    }
}

fn find_blocks(code: &Code) -> Vec<Block> {
    let length = code.bytecode().len();
    let mut starts_block = vec![false; length + 1];
    let mut mark = |bci: Bci| starts_block[bci as usize] = true;
    code.handlers().flat_map(|handler| [handler.start, handler.end, handler.target]).for_each(&mut mark);
    let mut bcis = Vec::with_capacity(length / 2);
    let mut instructions = code.instructions();
    while let Some((bci, instruction)) = instructions.next() {
        bcis.push(bci);
        let mut ends_block = !instruction.falls_through();
        instruction.for_each_target(|target| {
            mark(target);
            ends_block = true;
        });
        if ends_block {
            mark(instructions.next_bci());
        }
    }
    let mut end = instructions.next_bci();
    let runs_backwards = bcis.chunk_by(|_, &next| !starts_block[next as usize]).rev();
    let to_block = |run: &[Bci]| {
        let (start, last) = (run[0], run[run.len() - 1]);
        Block { start, last, end: std::mem::replace(&mut end, start), ..Block::default() }
    };
    let mut blocks: Vec<Block> = runs_backwards.map(to_block).collect();
    blocks.reverse();
    blocks
}
