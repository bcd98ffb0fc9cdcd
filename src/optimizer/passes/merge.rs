//! Objects that meet at a phi, as a value carried round a loop does.
//!
//! Where every input of a phi is a new object that is not seen again, the phi becomes a new object of its own, made
//! from phis of their fields. None of them then escapes, and scalar replacement removes them all.

use rustc_hash::FxHashMap;

use super::escape::{Field, Object, note_access};
use super::sink::is_used_after;
use crate::ir::{Access, Graph, Memory, Node, Op, Shape, Value};

/// Tells whether any phi was replaced. Scalar replacement must follow, since the new objects have no state.
pub fn merge_objects(graph: &mut Graph, shape: &Shape, objects: &FxHashMap<Value, Object>) -> bool {
    let phis: Vec<Value> = shape.order.iter().flat_map(|&block| &graph[block].phis).copied().collect();
    let mut has_merged = false;
    for phi in phis {
        if let Some(fields) = shared_fields(graph, shape, objects, phi) {
            merge(graph, phi, &fields);
            has_merged = true;
        }
    }
    has_merged
}

/// The fields in use, if the phi and its inputs are used for nothing else.
fn shared_fields(graph: &Graph, shape: &Shape, objects: &FxHashMap<Value, Object>, phi: Value) -> Option<Vec<Field>> {
    let Node { inputs, block, .. } = &graph[phi];
    let allocation = Some(graph[inputs[0]].op).filter(|op| matches!(op, Op::New(_)))?;
    let mut fields = Vec::new();
    for &input in inputs {
        let object = objects.get(&input).filter(|object| graph[input].op == allocation && !object.is_locked)?;
        let goes_only_here = object.escapes.len() == inputs.iter().filter(|&&other| other == input).count();
        if !goes_only_here || graph[input].block != *block && is_used_after(graph, input, *block, |_| false) {
            return None;
        }
        object.fields.iter().try_for_each(|field| note_access(&mut fields, field.offset, field.element, None))?;
    }
    let Op::New(class) = allocation else { return None };
    for user in shape.order.iter().flat_map(|&block| graph.contents(block)).map(|user| &graph[user]) {
        match user.op {
            _ if !user.inputs.contains(&phi) => {}
            Op::Load(access) | Op::Store(access) if !user.inputs[1..].contains(&phi) => {
                let is_field = matches!(access.memory, Memory::Field(_) | Memory::FinalField(_));
                let is_own = is_field && access.offset as usize + access.element.size() <= class.instance_size as usize;
                is_own.then(|| note_access(&mut fields, access.offset, access.element, None))??;
            }
            _ => return None,
        }
    }
    Some(fields)
}

fn merge(graph: &mut Graph, phi: Value, fields: &[Field]) {
    let Node { inputs, block, .. } = graph[phi].clone();
    graph[block].phis.retain(|&other| other != phi);
    let rest = std::mem::take(&mut graph[block].nodes);
    graph[phi] = Node { state: None, ..graph[inputs[0]].clone() };
    graph.place(block, phi);
    let mut loads = Vec::new();
    for field in fields {
        let (access, kind) = (Access::new(field.element, Memory::Unknown, field.offset), field.element.kind());
        let values: Vec<Value> =
            inputs.iter().map(|&input| graph.create(Node::new(Op::Load(access), kind, &[input]))).collect();
        let merged = graph.append(block, Node::new(Op::Phi, kind, &values));
        graph.append(block, Node::new(Op::Store(access), None, &[phi, merged]));
        loads.extend(graph[block].predecessors.iter().copied().zip(values));
    }
    graph[block].nodes.extend(rest);
    loads.into_iter().for_each(|(from, load)| graph.place_before_terminator(from, load));
}
