//! Checks the invariants that every pass may assume and must keep.

use super::{Block, Graph, Op, Shape, Value};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

/// Says what is wrong with the graph, if anything is.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let shape = Shape::of(graph);
    let mut places = vec![None; graph.nodes.len()];
    for &block in &shape.order {
        verify_edges(graph, &shape, block)?;
        for (position, value) in graph.contents(block).enumerate() {
            require!(graph[value].block == block, "{value:?} does not know that it is in {block:?}");
            require!(places[value.index()].replace(position).is_none(), "{value:?} is placed twice");
        }
    }
    let is_available = |value: Value, block: Block, position: usize| {
        let home = graph[value].block;
        let is_earlier = |defined| if home == block { defined < position } else { shape.dominates(home, block) };
        graph[value].op.is_constant() || graph[value].kind.is_some() && places[value.index()].is_some_and(is_earlier)
    };
    for &block in &shape.order {
        for &phi in &graph[block].phis {
            require!(graph[phi].inputs.len() == graph[block].predecessors.len(), "{phi:?} lacks an input for an edge");
            for (&input, &from) in graph[phi].inputs.iter().zip(&graph[block].predecessors) {
                require!(is_available(input, from, usize::MAX), "{phi:?} takes {input:?}, which is not in {from:?}");
                require!(graph[input].kind == graph[phi].kind, "{phi:?} and {input:?} differ in kind");
            }
        }
        for (position, value) in graph.contents(block).enumerate().skip(graph[block].phis.len()) {
            let node = &graph[value];
            let mut missing = None;
            graph.for_each_use(value, |used| {
                missing = missing.or((!is_available(used, block, position)).then_some(used))
            });
            require!(missing.is_none(), "{value:?} uses {missing:?}, which does not dominate it");
            require!(node.op.is_terminator() == (value == graph.terminator(block)), "{value:?} is out of place");
            let needs_state =
                node.op.is_safepoint() || matches!(node.op, Op::Guard(..) | Op::Deoptimize(_) | Op::RarePath);
            require!(needs_state == node.state.is_some(), "{value:?} lacks a state, or has one for nothing");
        }
    }
    Ok(())
}

fn verify_edges(graph: &Graph, shape: &Shape, block: Block) -> Result<(), String> {
    let here = &graph[block];
    for &from in &here.predecessors {
        require!(
            shape.is_reachable(from) && graph[from].successors.contains(&block),
            "{from:?} is not before {block:?}"
        );
        require!(
            here.predecessors.len() == 1 || graph[from].successors.len() == 1,
            "{from:?} to {block:?} is critical"
        );
    }
    require!(
        here.successors.iter().all(|&to| graph[to].predecessors.contains(&block)),
        "an edge of {block:?} is one-sided"
    );
    require!(!here.nodes.is_empty(), "{block:?} is empty");
    if graph[graph.terminator(block)].op == Op::Catch {
        let before = here.nodes.iter().rev().nth(1);
        require!(before.is_some_and(|&call| graph[call].op.is_call()), "the catch in {block:?} follows no call");
    }
    if let Some(id) = shape.loop_headed_by(block) {
        let is_inside: Vec<bool> =
            here.predecessors.iter().map(|&from| shape.contains(&shape.loops[id], from)).collect();
        require!(is_inside == [false, true], "{block:?} lacks a preheader or a single latch");
        require!(graph[here.nodes[0]].op == Op::Poll, "the loop at {block:?} does not start with a poll");
    }
    Ok(())
}
