//! Removes branches: those whose outcome a predecessor knows, and those that only choose between values.

use rjvm_classfile::Kind;

use crate::ir::{Binary, Block, Check, Graph, Node, Op, Shape, Value};

/// A branch that goes its rarer way more often than this is likely to be mispredicted.
const UNPREDICTABLE: f32 = 0.18;
/// How many nodes the two arms of a branch may hold between them, if both are always to run.
const CHEAP_ARMS: usize = 3;

/// Where a block does nothing but branch on a phi, sends each edge that brings a constant straight on.
/// Inlining a method that returns a boolean leaves such blocks.
pub fn thread_branches(graph: &mut Graph) -> bool {
    let shape = Shape::of(graph);
    let is_candidate = |graph: &Graph, block: Block| match (&graph[block].phis[..], &graph[block].nodes[..]) {
        (&[phi], &[branch]) => {
            matches!(graph[branch].op, Op::Branch(test) if test.check == Check::Equal)
                && graph[branch].inputs[0] == phi
                && graph.bits(graph[branch].inputs[1]).is_some()
                && !graph.kind(phi).is_floating()
        }
        _ => false,
    };
    let candidates: Vec<Block> = shape.order.iter().copied().filter(|&block| is_candidate(graph, block)).collect();
    let uses = if candidates.is_empty() { Vec::new() } else { graph.use_counts(&shape.order) };
    let mut has_changed = false;
    for block in candidates {
        let (phi, branch) = (graph[block].phis[0], graph[graph.terminator(block)].clone());
        let (Op::Branch(test), 1) = (branch.op, uses[phi.index()]) else { continue };
        let mut landings = [None; 2];
        for (from, input) in graph[block].predecessors.clone().into_iter().zip(graph[phi].inputs.clone()) {
            if graph.bits(input).is_some() && graph[from].successors.len() == 1 {
                let way = usize::from((input == branch.inputs[1]) == test.negated);
                let landing = *landings[way].get_or_insert_with(|| split_edge(graph, block, way));
                graph.disconnect(from, block);
                graph.connect(from, landing);
                has_changed = true;
            }
        }
    }
    has_changed
}

/// Where a block starts by guarding a phi that is mostly constants, has each predecessor guard its own input.
pub fn split_guards(graph: &mut Graph) -> bool {
    let mut has_changed = false;
    for block in Shape::of(graph).order {
        let guard = graph[graph[block].nodes[0]].clone();
        let Op::Guard(..) = guard.op else { continue };
        let is_variable = |input: &&Value| !graph[**input].op.is_constant();
        let is_decided = |input: &Value| {
            graph[block].phis.contains(input) && graph[*input].inputs.iter().filter(is_variable).count() <= 1
        };
        if !guard.inputs.iter().filter(is_variable).all(is_decided) || graph[block].phis.is_empty() {
            continue;
        }
        graph[block].nodes.remove(0);
        for (position, from) in graph[block].predecessors.clone().into_iter().enumerate() {
            let arriving: Vec<(Value, Value)> =
                graph[block].phis.iter().map(|&phi| (phi, graph[phi].inputs[position])).collect();
            let on_edge = |value: Value| arriving.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1);
            let copy = graph.create(guard.clone());
            graph.rename([copy], &on_edge);
            graph.place_before_terminator(from, copy);
        }
        has_changed = true;
    }
    has_changed
}

/// Puts a block on one way out of a branch, and yields the old successor, which may then take other edges.
fn split_edge(graph: &mut Graph, from: Block, way: usize) -> Block {
    let (to, middle) = (graph[from].successors[way], graph.new_block());
    graph[middle].probability = std::mem::replace(&mut graph[to].probability, 1.0);
    graph[from].successors[way] = middle;
    graph[middle].predecessors.push(from);
    graph[to].predecessors.clear();
    graph.goto(middle, to);
    to
}

/// Turns a branch whose arms only compute the inputs of phis into selects.
pub fn form_selects(graph: &mut Graph) -> bool {
    let order = Shape::of(graph).order;
    order.into_iter().filter(|&block| form_select(graph, block).is_some()).count() > 0
}

fn form_select(graph: &mut Graph, block: Block) -> Option<()> {
    let branch = graph[*graph[block].nodes.last()?].clone();
    let (Op::Branch(test), &[yes, no]) = (branch.op, &graph[block].successors[..]) else { return None };
    let (&[merge], &[same]) = (&graph[yes].successors[..], &graph[no].successors[..]) else { return None };
    if merge != same || graph[merge].predecessors.len() != 2 {
        return None;
    }
    let arms: Vec<Value> = [yes, no]
        .iter()
        .flat_map(|&arm| &graph[arm].nodes[..graph[arm].nodes.len() - 1])
        .copied()
        .filter(|&node| graph[node].op != Op::RarePath)
        .collect();
    let phis = graph[merge].phis.clone();
    let is_whole = |value: &Value| !graph.kind(*value).is_floating();
    let is_cheap = |node: &Value| match graph[*node].op {
        Op::Binary(op) => !matches!(op, Binary::Div | Binary::Rem) && is_whole(node),
        Op::Unary(_) => is_whole(node),
        _ => false,
    };
    let is_flag = |phi: Value| {
        graph.kind(phi) == Kind::Int && graph[phi].inputs.iter().all(|&input| matches!(graph.bits(input), Some(0 | 1)))
    };
    let is_comparison = test.check.arity() == 2 && test.check != Check::Subtype && is_whole(&branch.inputs[0]);
    // A select of references forgets what each arm knew of their classes.
    let is_number = |phi: &Value| graph.kind(*phi).is_integer();
    let pays = match phis[..] {
        [] => true,
        [phi] if is_flag(phi) => true,
        [_] | [_, _] => {
            is_comparison
                && phis.iter().all(is_number)
                && graph[yes].probability.min(graph[no].probability) > UNPREDICTABLE
        }
        _ => false,
    };
    if !pays || arms.len() > CHEAP_ARMS || !arms.iter().all(is_cheap) {
        return None;
    }
    arms.into_iter().for_each(|node| graph.place_before_terminator(block, node));
    for phi in phis {
        let mut inputs = branch.inputs.clone();
        inputs.extend([yes, no].map(|arm| graph[phi].inputs[graph.predecessor_position(arm, merge)]));
        let select = graph.create(Node::new(Op::Select(test), graph[phi].kind, &inputs));
        graph.place_before_terminator(block, select);
        graph[phi].inputs.fill(select);
    }
    for arm in [yes, no] {
        let count = graph[arm].nodes.len();
        graph[arm].nodes.drain(..count - 1);
    }
    graph.keep_only_successor(block, yes);
    Some(())
}
