//! Escape analysis: an object that is only read, written and locked is never allocated.
//!
//! Its fields become values, and its locks go. Frame states do not count as escapes: they describe the
//! object, and deoptimization allocates it. Since paths that the profile has never seen are deoptimizations,
//! an object that escapes only there costs nothing. An object held by another is freed by the next round.

use rjvm_classfile::BasicType;
use rjvm_compiler::abi::object;
use rustc_hash::FxHashMap;

use super::merge::merge_objects;
use super::sink::sink;
use super::tidy;
use crate::ir::{Access, Block, Graph, Node, Op, Shape, Unary, Value, VirtualObject};

const LONGEST_ARRAY: i64 = 32;
/// How deep objects within objects are replaced.
const MOST_ROUNDS: usize = 5;

pub struct Field {
    pub offset: i32,
    pub element: BasicType,
    /// Its index among the fields of all the objects.
    variable: usize,
    written_in: Vec<Block>,
}

/// How the code uses an allocation.
#[derive(Default)]
pub struct Object {
    pub fields: Vec<Field>,
    /// The blocks in which it is used as more than its fields.
    pub escapes: Vec<Block>,
    pub is_locked: bool,
    /// The objects that it is stored in.
    holders: Vec<Value>,
}

/// The fields of the objects that are being replaced.
type Objects = FxHashMap<Value, Vec<Field>>;

pub fn replace_scalars(graph: &mut Graph) -> bool {
    let mut has_changed = false;
    for _ in 0..MOST_ROUNDS {
        let shape = Shape::of(graph);
        let mut objects = survey(graph, &shape);
        if sink_any(graph, &shape, &objects) {
            objects = survey(graph, &shape);
        }
        if merge_objects(graph, &shape, &objects) {
            objects = survey(graph, &shape);
        }
        let is_captive = |value: &Value| objects.get(value).is_some_and(|object| object.escapes.is_empty());
        let has_held = objects.values().flat_map(|object| &object.holders).any(is_captive);
        let mut captive: Objects = objects
            .into_iter()
            .filter(|entry| entry.1.escapes.is_empty())
            .map(|(value, object)| (value, object.fields))
            .collect();
        captive.values_mut().flatten().enumerate().for_each(|(variable, field)| field.variable = variable);
        if !captive.is_empty() {
            replace(graph, &shape, &captive);
            has_changed = true;
        }
        if !has_held {
            break;
        }
        tidy(graph);
    }
    let is_marker = |node: &mut Value| graph.nodes[node.index()].op == Op::RarePath;
    let markers: usize = graph.blocks.iter_mut().map(|block| block.nodes.extract_if(.., is_marker).count()).sum();
    if markers > 0 && !has_changed {
        tidy(graph);
    }
    has_changed
}

fn sink_any(graph: &mut Graph, shape: &Shape, objects: &FxHashMap<Value, Object>) -> bool {
    let frequencies = std::cell::OnceCell::new();
    let mut has_sunk = false;
    for (&value, object) in objects {
        if !object.escapes.is_empty() && !object.escapes.contains(&graph[value].block) {
            let frequencies = frequencies.get_or_init(|| shape.frequencies(graph));
            has_sunk |= sink(graph, shape, frequencies, value, object);
        }
    }
    has_sunk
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
pub fn note_access(fields: &mut Vec<Field>, offset: i32, element: BasicType, written_in: Option<Block>) -> Option<()> {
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

/// Finds how each allocation of a fixed size is used.
fn survey(graph: &Graph, shape: &Shape) -> FxHashMap<Value, Object> {
    let is_candidate = |value: Value| match graph[value].op {
        Op::New(_) => true,
        Op::NewArray(..) => {
            graph.bits(graph[value].inputs[0]).is_some_and(|length| (0..=LONGEST_ARRAY).contains(&length))
        }
        _ => false,
    };
    let mut objects = FxHashMap::<Value, Object>::default();
    for value in shape.order.iter().flat_map(|&block| graph.contents(block)) {
        let node = &graph[value];
        if is_candidate(value) {
            objects.entry(value).or_default();
        }
        for (position, &input) in node.inputs.iter().enumerate().filter(|&(_, &input)| is_candidate(input)) {
            let object = objects.entry(input).or_default();
            match (node.op, position) {
                (Op::KeepAlive, _) => {}
                (Op::MonitorEnter | Op::MonitorExit, _) => object.is_locked = true,
                (Op::Load(access) | Op::Store(access), 0) => {
                    let written_in = matches!(node.op, Op::Store(_)).then_some(node.block);
                    let noted = offset_within(graph, access, node)
                        .and_then(|offset| note_access(&mut object.fields, offset, access.element, written_in));
                    object.escapes.extend(noted.is_none().then_some(node.block));
                }
                (Op::Phi, _) => object.escapes.push(graph[node.block].predecessors[position]),
                (op, _) => {
                    object.escapes.push(node.block);
                    object.holders.extend(matches!(op, Op::Store(_)).then(|| node.inputs[0]));
                }
            }
        }
    }
    objects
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
