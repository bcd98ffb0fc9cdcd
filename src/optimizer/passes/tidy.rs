//! Removes what other passes leave behind: unreachable blocks, needless phis, dead nodes and needless jumps.

use crate::ir::{Block, Graph, Op, Shape, Value};

pub fn tidy(graph: &mut Graph) {
    let shape = Shape::of(graph);
    for block in (0..graph.blocks.len() as u32).map(Block).filter(|&block| !shape.is_reachable(block)) {
        graph.cut_off(block);
    }
    remove_needless_phis(graph, &shape);
    graph.apply_replacements();
    remove_dead_nodes(graph, &shape);
    shape.order.iter().for_each(|&block| absorb_successors(graph, block));
}

/// The one value that a phi can have, if there is just one.
pub fn only_input(graph: &Graph, phi: Value) -> Option<Value> {
    let mut inputs = graph[phi].inputs.iter().map(|&input| graph.resolve(input)).filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

fn remove_needless_phis(graph: &mut Graph, shape: &Shape) {
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &shape.order {
            let mut phis = std::mem::take(&mut graph[block].phis);
            phis.retain(|&phi| {
                let only = only_input(graph, phi).inspect(|&only| graph.replace(phi, only));
                has_changed |= only.is_some() && !shape.loops.is_empty();
                only.is_none()
            });
            graph[block].phis = phis;
        }
    }
}

fn remove_dead_nodes(graph: &mut Graph, shape: &Shape) {
    let mut is_live = vec![false; graph.nodes.len()];
    let mut work = Vec::new();
    for &block in &shape.order {
        let is_header = shape.loop_headed_by(block).is_some();
        let is_required = |op: Op| if op == Op::Poll { is_header } else { op.is_required() };
        work.extend(graph[block].nodes.iter().filter(|&&node| is_required(graph[node].op)));
    }
    work.iter().for_each(|node: &Value| is_live[node.index()] = true);
    while let Some(node) = work.pop() {
        graph.for_each_use(node, |used| {
            if !std::mem::replace(&mut is_live[used.index()], true) {
                work.push(used);
            }
        });
    }
    for &block in &shape.order {
        graph[block].phis.retain(|phi| is_live[phi.index()]);
        graph[block].nodes.retain(|node| is_live[node.index()]);
    }
}

/// Appends to a block each block that only it jumps to.
fn absorb_successors(graph: &mut Graph, block: Block) {
    while let [next] = graph[block].successors[..]
        && graph[next].predecessors.len() == 1
        && graph[graph.terminator(block)].op == Op::Goto
    {
        graph[block].nodes.pop();
        std::mem::take(&mut graph[next].nodes).into_iter().for_each(|node| graph.place(block, node));
        graph[next].predecessors.clear();
        graph.move_successors(next, block);
    }
}
