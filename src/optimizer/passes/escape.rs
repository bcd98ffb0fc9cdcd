//! Escape analysis: an object that is only read, written and locked is never allocated.
//!
//! Its fields become values, and its locks go. Frame states do not count as escapes: they describe the
//! object, and deoptimization allocates it. Since paths that the profile has never seen are deoptimizations,
//! an object that escapes only there costs nothing. An object held by another is freed by the next round.

use rjvm_classfile::BasicType;
use rjvm_compiler::abi::object;
use rustc_hash::FxHashMap;

use super::tidy;
use crate::ir::{Access, Block, Graph, Node, Op, Shape, Unary, Value, VirtualObject};

const LONGEST_ARRAY: i64 = 32;
/// How deep objects within objects are replaced.
const MOST_ROUNDS: usize = 5;

struct Field {
    offset: i32,
    element: BasicType,
    /// Its index among the fields of all the objects.
    variable: usize,
    written_in: Vec<Block>,
}

type Objects = FxHashMap<Value, Vec<Field>>;

pub fn replace_scalars(graph: &mut Graph) -> bool {
    let mut rounds = 0;
    while rounds < MOST_ROUNDS {
        let shape = Shape::of(graph);
        let (objects, has_held) = find_captive(graph, &shape);
        if objects.is_empty() {
            break;
        }
        replace(graph, &shape, &objects);
        rounds += 1;
        if !has_held {
            break;
        }
        tidy(graph);
    }
    rounds > 0
}

/// The constant offset that a load or a store has within its object.
fn offset_within(graph: &Graph, access: Access, node: &Node) -> Option<i32> {
    let index = if access.scale == 0 { 0 } else { i32::try_from(graph.bits(node.inputs[1])?).ok()? };
    let offset = index.checked_mul(access.scale.into())?.checked_add(access.offset)?;
    let allocation = &graph[node.inputs[0]];
    let (start, end) = match allocation.op {
        Op::New(class) => (object::LENGTH, class.instance_size as i32),
        Op::NewArray(_, element) => {
            (object::ELEMENTS, object::ELEMENTS + graph.bits(allocation.inputs[0])? as i32 * element.size() as i32)
        }
        _ => return None,
    };
    (start..=end - access.element.size() as i32).contains(&offset).then_some(offset)
}

/// Adds an access to an object's fields, unless it straddles them.
fn note_access(fields: &mut Vec<Field>, offset: i32, element: BasicType, written_in: Option<Block>) -> Option<()> {
    let overlaps = |field: &Field| {
        field.offset < offset + element.size() as i32 && offset < field.offset + field.element.size() as i32
    };
    let position = fields.iter().position(overlaps).unwrap_or_else(|| {
        fields.push(Field { offset, element, variable: 0, written_in: Vec::new() });
        fields.len() - 1
    });
    let field = &mut fields[position];
    ((field.offset, field.element) == (offset, element)).then(|| field.written_in.extend(written_in))
}

/// The objects that do not escape, and whether any other is stored in one of them.
fn find_captive(graph: &Graph, shape: &Shape) -> (Objects, bool) {
    let nodes = || shape.order.iter().flat_map(|&block| graph.contents(block));
    let is_candidate = |&value: &Value| match graph[value].op {
        Op::New(_) => true,
        Op::NewArray(..) => {
            graph.bits(graph[value].inputs[0]).is_some_and(|length| (0..=LONGEST_ARRAY).contains(&length))
        }
        _ => false,
    };
    let mut objects: Objects = nodes().filter(is_candidate).map(|object| (object, Vec::new())).collect();
    let mut holders = Vec::new();
    for node in nodes().map(|value| &graph[value]) {
        for (position, input) in node.inputs.iter().enumerate().filter(|&(_, input)| is_candidate(input)) {
            let is_harmless = match (node.op, position, objects.get_mut(input)) {
                (Op::MonitorEnter | Op::MonitorExit | Op::KeepAlive, ..) => true,
                (Op::Load(access) | Op::Store(access), 0, Some(fields)) => {
                    let written_in = matches!(node.op, Op::Store(_)).then_some(node.block);
                    offset_within(graph, access, node)
                        .and_then(|offset| note_access(fields, offset, access.element, written_in))
                        .is_some()
                }
                (Op::Store(_), 1.., _) => {
                    holders.push(node.inputs[0]);
                    false
                }
                _ => false,
            };
            if !is_harmless {
                objects.remove(input);
            }
        }
    }
    objects.values_mut().flatten().enumerate().for_each(|(variable, field)| field.variable = variable);
    let has_held = holders.iter().any(|holder| objects.contains_key(holder));
    (objects, has_held)
}

fn replace(graph: &mut Graph, shape: &Shape, objects: &Objects) {
    let fields: Vec<&Field> = objects.values().flatten().collect();
    // By block: the value of each field at its end; `NONE` where the object does not exist.
    let mut exits: Vec<Vec<Value>> = vec![Vec::new(); graph.blocks.len()];
    let mut loop_phis = Vec::new();
    for &block in &shape.order {
        let predecessors = graph[block].predecessors.clone();
        let mut values =
            predecessors.first().map_or(vec![Value::NONE; fields.len()], |first| exits[first.index()].clone());
        let cycle = shape.loop_headed_by(block).map(|id| &shape.loops[id]);
        for field in fields.iter().filter(|_| predecessors.len() > 1) {
            let first = values[field.variable];
            let arriving = || predecessors.iter().map(|from| exits[from.index()][field.variable]);
            let inputs: Vec<Value> = match cycle {
                Some(cycle) if field.written_in.iter().any(|&writer| shape.contains(cycle, writer)) => vec![first],
                None if arriving().any(|value| value != first) => arriving().collect(),
                _ => continue,
            };
            values[field.variable] = Value::NONE;
            if !inputs.contains(&Value::NONE) {
                values[field.variable] = graph.append(block, Node::new(Op::Phi, field.element.kind(), &inputs));
                loop_phis.extend(cycle.map(|_| (values[field.variable], predecessors[1], field.variable)));
            }
        }
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&node| rewrite(graph, objects, &mut values, node));
        graph[block].nodes = nodes;
        exits[block.index()] = values;
    }
    for (phi, latch, variable) in loop_phis {
        graph[phi].inputs.push(exits[latch.index()][variable]);
    }
}

/// Carries out a node's effect on the fields. Tells whether the node stays.
fn rewrite(graph: &mut Graph, objects: &Objects, values: &mut [Value], value: Value) -> bool {
    if let Some(fields) = objects.get(&value) {
        for field in fields {
            values[field.variable] = graph.constant(field.element.kind().expect("no field is void"), 0);
        }
        return false;
    }
    let node = &graph[value];
    let Some(fields) = node.inputs.first().and_then(|first| objects.get(first)) else {
        describe_in_state(graph, objects, values, value);
        return true;
    };
    let (Op::Load(access) | Op::Store(access)) = node.op else { return false };
    let offset = offset_within(graph, access, node);
    let current =
        &mut values[fields.iter().find(|field| Some(field.offset) == offset).expect("the access was noted").variable];
    match (node.op, access.element) {
        (Op::Store(_), _) => *current = node.inputs[access.arity()],
        (_, BasicType::Byte | BasicType::Char | BasicType::Short) => {
            (graph[value].op, graph[value].inputs) = (Op::Unary(Unary::Narrow(access.element)), [*current][..].into());
            return true;
        }
        _ => graph.replace(value, *current),
    }
    false
}

fn describe_in_state(graph: &mut Graph, objects: &Objects, values: &[Value], node: Value) {
    let mut mentioned = Vec::new();
    graph.for_each_state_value(graph[node].state, |value| {
        if objects.contains_key(&value) && !mentioned.contains(&value) {
            mentioned.push(value);
        }
    });
    if let Some(state) = graph[node].state.filter(|_| !mentioned.is_empty()) {
        let mut copy = graph[state].clone();
        copy.objects.extend(mentioned.into_iter().map(|object| {
            let fields =
                objects[&object].iter().map(|field| (field.offset, field.element.size() as u8, values[field.variable]));
            VirtualObject { object, fields: fields.collect() }
        }));
        graph[node].state = Some(graph.new_state(copy));
    }
}
