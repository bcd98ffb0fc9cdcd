//! Unrolls small counted loops.
//!
//! The loop stays as it is, but while enough iterations are left, each begins by doing some of them without their tests
//! and polls. So no loop is needed for the iterations left over, and the loop's exits do not change.
//!
//! ```text
//! header: poll, enough left? --> copies of the body --> rest: the test and the body --> header
//!                             \-------------------------^
//! ```

use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;

use super::counted::Straight;
use crate::ir::{Binary, Block, Graph, Inputs, Node, Op, Shape, Unary, Value};

const COPIES: i64 = 3;
/// A larger body hides the cost of its loop.
const LARGEST_BODY: usize = 20;
const FEWEST_TRIPS: f32 = 16.0;
const MOST_LOOPS: usize = 12;

pub fn unroll(graph: &mut Graph) -> bool {
    (0..MOST_LOOPS).take_while(|_| unroll_one(graph).is_some()).count() > 0
}

fn unroll_one(graph: &mut Graph) -> Option<()> {
    let shape = Shape::of(graph);
    let frequencies = shape.frequencies(graph);
    let is_light = |&node: &Value| !graph[node].op.is_safepoint() && !graph[node].op.is_call();
    let (header, Straight { counted, body }) = shape.loops.iter().find_map(|cycle| {
        let straight = Straight::find(graph, &shape, &frequencies, cycle, FEWEST_TRIPS)?;
        (straight.body.len() <= LARGEST_BODY && straight.body.iter().all(is_light)).then_some((cycle.header, straight))
    })?;
    let (phis, poll) = (graph[header].phis.clone(), graph[header].nodes[0]);
    let others: Vec<Value> =
        shape.order.iter().flat_map(|&block| graph.contents(block)).filter(|&node| node != poll).collect();
    let [copies, bypass, rest] = split(graph, header);

    // Whether the last copy's counter would pass the test, in longs so that nothing overflows.
    let (reach, preheader) = (graph.long(-(COPIES - 1) * counted.stride), graph[header].predecessors[0]);
    let widen = |value| Node::new(Op::Unary(Unary::Convert), Some(Kind::Long), &[value]);
    let limit = graph.create(widen(counted.limit));
    let bound = graph.create(Node::new(Op::Binary(Binary::Add), Some(Kind::Long), &[limit, reach]));
    [limit, bound].into_iter().for_each(|node| graph.place_before_terminator(preheader, node));
    let counter = graph.append(header, widen(counted.counter));
    let stays = counted.stays(counter, bound);
    graph.append(header, Node::new(Op::Branch(stays.test), None, &stays.inputs()));

    let advanced = (0..COPIES).fold(phis.clone(), |values, _| copy_body(graph, copies, &body, &phis, &values));
    let merge = |(&phi, value): (&Value, Value)| {
        (phi, graph.append(rest, Node { inputs: Inputs::from_slice(&[value, phi]), ..graph[phi].clone() }))
    };
    let merged: FxHashMap<Value, Value> = phis.iter().zip(advanced).map(merge).collect();
    graph.rename(others, &|value| merged.get(&value).copied().unwrap_or(value));
    [copies, bypass].into_iter().for_each(|block| graph.goto(block, rest));
    Some(())
}

/// Moves all that follows a header's poll to a new block, and gives the header two new successors. Yields those, then it.
fn split(graph: &mut Graph, header: Block) -> [Block; 3] {
    let [copies, bypass, rest] = [(); 3].map(|()| graph.new_block());
    graph[header].nodes.split_off(1).into_iter().for_each(|node| graph.place(rest, node));
    graph.move_successors(header, rest);
    for (block, probability) in [(copies, 0.9), (bypass, 0.1)] {
        graph.connect(header, block);
        graph[block].probability = probability;
    }
    [copies, bypass, rest]
}

/// Appends one iteration in which the phis have these values, and yields their values for the next.
fn copy_body(graph: &mut Graph, block: Block, body: &[Value], phis: &[Value], values: &[Value]) -> Vec<Value> {
    let mut copies: FxHashMap<Value, Value> = phis.iter().copied().zip(values.iter().copied()).collect();
    for &node in body {
        let copy = graph.append(block, graph[node].clone());
        graph.rename([copy], &|value| copies.get(&value).copied().unwrap_or(value));
        copies.insert(node, copy);
    }
    phis.iter().map(|&phi| graph[phi].inputs[1]).map(|next| copies.get(&next).copied().unwrap_or(next)).collect()
}
