//! The order of blocks in the code: likely successors follow, loops test at the bottom, and cold blocks go last.

use std::ops::Range;

use super::Program;
use crate::ir::{Block, Op};

/// A block that runs this much less often than its loop's header is cold.
const COLD: f32 = 0.02;

struct Layout<'a> {
    program: Program<'a>,
    order: Vec<Block>,
    /// By block: whether it is placed, or left for the end.
    is_settled: Vec<bool>,
    loop_tops: Vec<Block>,
}

/// The blocks in order, and the first blocks of the loops that are entered by a jump.
pub fn arrange(program: Program<'_>) -> (Vec<Block>, Vec<Block>) {
    let Program { graph, shape, frequencies, .. } = program;
    let is_cold = |block: Block| {
        let around = shape.loop_headed_by(block).map_or(shape.loop_of(block), |id| shape.loops[id].parent);
        let header = around.map_or(Block::ENTRY, |id| shape.loops[id].header);
        let gives_up =
            block != Block::ENTRY && matches!(graph[graph.terminator(block)].op, Op::Deoptimize(_) | Op::Unreachable);
        gives_up || frequencies[block.index()] < COLD * frequencies[header.index()]
    };
    let mut layout =
        Layout { program, order: Vec::new(), is_settled: vec![false; graph.blocks.len()], loop_tops: Vec::new() };
    let mut cold = Vec::new();
    for &block in &shape.order {
        let is_in_cold_loop = shape.loop_of(block).is_some_and(|id| layout.is_settled[shape.loops[id].header.index()]);
        if is_in_cold_loop || is_cold(block) {
            layout.is_settled[block.index()] = true;
            cold.push(block);
        }
    }
    layout.place(0..shape.order.len());
    layout.order.extend(cold);
    (layout.order, layout.loop_tops)
}

impl Layout<'_> {
    /// Places the blocks of a loop, or of the whole method.
    fn place(&mut self, span: Range<usize>) {
        let Program { graph, shape, .. } = self.program;
        for &first in &shape.order[span.clone()] {
            let mut next = Some(first).filter(|first| !self.is_settled[first.index()]);
            while let Some(block) = next {
                match shape.loop_headed_by(block).filter(|_| shape.position(block) != span.start) {
                    Some(inner) => self.place_loop(inner),
                    None => {
                        self.is_settled[block.index()] = true;
                        self.order.push(block);
                    }
                }
                let is_ready = |&to: &Block| {
                    let is_before =
                        |from: &Block| self.is_settled[from.index()] || shape.position(*from) >= shape.position(to);
                    span.contains(&shape.position(to))
                        && !self.is_settled[to.index()]
                        && graph[to].predecessors.iter().all(is_before)
                };
                let successors = self.order.last().into_iter().flat_map(|&last| graph[last].successors.iter().copied());
                next =
                    successors.filter(is_ready).max_by(|&a, &b| graph[a].probability.total_cmp(&graph[b].probability));
            }
        }
    }

    fn place_loop(&mut self, id: usize) {
        let Program { graph, shape, .. } = self.program;
        let (cycle, start) = (&shape.loops[id], self.order.len());
        self.place(cycle.span.clone());
        let exits_at_top = graph[cycle.header].successors.iter().any(|&next| !shape.contains(cycle, next));
        if exits_at_top && self.order.last() == Some(&graph[cycle.header].predecessors[1]) {
            self.order[start..].rotate_left(1);
            self.loop_tops.push(self.order[start]);
        }
    }
}
