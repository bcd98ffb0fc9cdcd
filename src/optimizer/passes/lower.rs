//! Prepares the graph for the back end: loads constant objects, drops needless barriers and folds addresses.

use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use crate::ir::{Access, Binary, Block, Check, Graph, Memory, Node, Op, Shape, Test, Value};
use crate::vm::{Constants, ObjectRef, Vm};

/// `None` if there is no memory for the constants.
pub fn lower(graph: &mut Graph, shape: &Shape, frequencies: &[f32], vm: &dyn Vm) -> Option<Constants> {
    let constants = place_constants(graph, shape, vm)?;
    let mut loader = Loader { shape, frequencies, constants: &constants, loaded: FxHashMap::default() };
    let uses = graph.use_counts(&shape.order);
    for &block in &shape.order {
        fold_lengths(graph, block, &uses);
        loader.rewrite(graph, block);
        simplify_stores(graph, block);
    }
    Some(constants)
}

fn place_constants(graph: &Graph, shape: &Shape, vm: &dyn Vm) -> Option<Constants> {
    let inputs =
        shape.order.iter().flat_map(|&block| graph.contents(block)).flat_map(|node| graph[node].inputs.iter().copied());
    let held = graph.states.iter().flat_map(|state| state.all_values()).filter(|&value| value != Value::NONE);
    let mut objects: Vec<ObjectRef> = inputs.chain(held).filter_map(|value| graph.as_object(value)).collect();
    objects.sort_unstable_by_key(|object| object.0);
    objects.dedup();
    let first = vm.place_constants(&objects)?;
    Some(objects.into_iter().zip((first..).step_by(8)).collect())
}

/// Has a range check read the length itself, if nothing else needs it.
fn fold_lengths(graph: &mut Graph, block: Block, uses: &[u32]) {
    let mut nodes = std::mem::take(&mut graph[block].nodes);
    nodes.dedup_by(|&mut check, previous| {
        let (Op::Guard(test, reason), length) = (graph[check].op, *previous) else { return false };
        let is_own_length = graph[length].op == Op::ArrayLength && uses[length.index()] == 1;
        let folds = is_own_length
            && test.check == Check::Below
            && graph[check].inputs[1] == length
            && graph.bits(graph[check].inputs[0]).is_none();
        if folds {
            (graph[check].op, graph[check].inputs[1]) =
                (Op::Guard(Test { check: Check::InBounds, ..test }, reason), graph[length].inputs[0]);
            *previous = check;
        }
        folds
    });
    graph[block].nodes = nodes;
}

/// The collector never patches code, so objects are read from their slots: once for each entry to a loop that is likely
/// to need them, and otherwise once for each run of code between calls.
struct Loader<'a> {
    shape: &'a Shape,
    frequencies: &'a [f32],
    constants: &'a Constants,
    /// By the block that has the load.
    loaded: FxHashMap<(Block, ObjectRef), Value>,
}

impl Loader<'_> {
    fn rewrite(&mut self, graph: &mut Graph, block: Block) {
        for node in std::mem::take(&mut graph[block].nodes) {
            (0..graph[node].inputs.len()).for_each(|position| self.load(graph, block, node, position));
            if let (Op::Goto, &[next]) = (graph[node].op, &graph[block].successors[..]) {
                let position = graph.predecessor_position(block, next);
                graph[next].phis.clone().into_iter().for_each(|phi| self.load(graph, block, phi, position));
            }
            if graph[node].op.is_call() {
                self.loaded.retain(|key, _| key.0 != block);
            }
            fold_address(graph, node);
            graph[block].nodes.push(node);
        }
    }

    fn load(&mut self, graph: &mut Graph, block: Block, user: Value, position: usize) {
        let Some(object) = graph.as_object(graph[user].inputs[position]) else { return };
        let preheader = self.shape.loop_of(block).map(|id| graph[self.shape.loops[id].header].predecessors[0]);
        let home = preheader
            .filter(|before| 2.0 * self.frequencies[before.index()] < self.frequencies[block.index()])
            .unwrap_or(block);
        graph[user].inputs[position] = *self.loaded.entry((home, object)).or_insert_with(|| {
            let address = graph.long(self.constants[&object] as i64);
            let op = Op::Load(Access::new(BasicType::Reference, Memory::Immutable, 0));
            let load = graph.create(Node::new(op, Some(Kind::Reference), &[address]));
            if home == block {
                graph.place(block, load)
            } else {
                graph.place_before_terminator(home, load)
            }
            load
        });
    }
}

/// Moves a constant index into the offset, and the shift of a raw index into the scale.
fn fold_address(graph: &mut Graph, node: Value) {
    let (Op::Load(mut access) | Op::Store(mut access)) = graph[node].op else { return };
    if access.scale == 0 {
        return;
    }
    let index = graph[node].inputs[1];
    let offset =
        graph.bits(index).and_then(|bits| bits.checked_mul(access.scale.into())?.checked_add(access.offset.into()));
    if let Some(Ok(offset)) = offset.map(i32::try_from) {
        (access.offset, access.scale) = (offset, 0);
        graph[node].inputs.remove(1);
    } else if let (Op::Binary(Binary::Shl), Kind::Long, 1) = (graph[index].op, graph.kind(index), access.scale)
        && let Some(distance @ 1..=3) = graph.bits(graph[index].inputs[1])
    {
        access.scale = 1 << distance;
        graph[node].inputs[1] = graph[index].inputs[0];
    }
    graph[node].op = if graph[node].kind.is_some() { Op::Load(access) } else { Op::Store(access) };
}

/// Storing null needs no barrier. Nor does storing into an instance that no safepoint has seen: it is young. And its
/// fields are zero until something writes them.
fn simplify_stores(graph: &mut Graph, block: Block) {
    // With the offsets written so far, for as long as nothing else can have written to it.
    let (mut youngest, mut written) = (Value::NONE, None::<Vec<i32>>);
    let mut nodes = std::mem::take(&mut graph[block].nodes);
    nodes.retain(|&value| {
        let Node { op, ref inputs, .. } = graph[value];
        match op {
            Op::New(_) => (youngest, written) = (value, Some(Vec::new())),
            _ if op.is_safepoint() => (youngest, written) = (Value::NONE, None),
            Op::Store(access) => {
                let (is_young, stored) = (inputs[0] == youngest, inputs[access.arity()]);
                written.take_if(|_| stored == youngest || access.ordered || !access.memory.is_tracked());
                if let Some(written) = written.as_mut().filter(|_| is_young) {
                    if graph.bits(stored) == Some(0) && !written.contains(&access.offset) {
                        return false;
                    }
                    written.push(access.offset);
                }
                if is_young || graph.bits(stored).is_some() {
                    graph[value].op = Op::Store(access.without_barrier());
                }
            }
            _ => drop(written.take_if(|_| op.clobbers().is_some() || inputs.contains(&youngest))),
        }
        true
    });
    graph[block].nodes = nodes;
}
