//! Load elimination: constants in memory, and what earlier loads and stores have shown.

use rjvm_classfile::BasicType;

use super::Editor;
use crate::ir::{Access, Barrier, Block, Memory, Node, Op, Value};
use crate::vm::Constant;

/// How many locations a block remembers. Merging costs the square of it.
const CAPACITY: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub struct Remembered {
    base: Value,
    index: Value,
    value: Value,
    element: BasicType,
    memory: Memory,
}

impl Remembered {
    fn new(access: Access, inputs: &[Value], value: Value) -> Option<Remembered> {
        let index = if access.scale == 0 { Value::NONE } else { inputs[1] };
        let is_tracked = !access.ordered && access.memory.is_tracked();
        is_tracked.then_some(Remembered {
            base: inputs[0],
            index,
            value,
            element: access.element,
            memory: access.memory,
        })
    }
}

impl Editor<'_> {
    pub(super) fn inherit_memory(&mut self, predecessors: &[Block], clobbered: Option<&[Memory]>) {
        self.memories.resize_with(self.graph.blocks.len(), Vec::new);
        let Some((first, others)) = predecessors.split_first() else { return };
        let survives = |entry: &&Remembered| {
            others.iter().all(|other| self.memories[other.index()].contains(entry))
                && !clobbered.unwrap_or_default().iter().any(|&written| entry.memory.is_changed_by(written))
        };
        self.memories[self.block.index()] = self.memories[first.index()].iter().filter(survives).copied().collect();
    }

    pub(super) fn fold_load(&mut self, access: Access, node: &Node) -> Option<Value> {
        self.constant_load(access, node).or_else(|| {
            let wanted = Remembered::new(access, &node.inputs, Value::NONE)?;
            let mut known = self.memories[self.block.index()].iter();
            known.find(|&&entry| Remembered { value: Value::NONE, ..entry } == wanted).map(|entry| entry.value)
        })
    }

    fn constant_load(&mut self, access: Access, node: &Node) -> Option<Value> {
        let (element, base) = (access.element, self.graph[node.inputs[0]].op);
        let (constant, levels) = match (base, access.memory) {
            (Op::Object(object, _), Memory::FinalField(offset)) => {
                (self.vm.read_field(object, offset, element)?, access.stable_levels)
            }
            (Op::Object(object, _), Memory::Field(offset)) if access.stable_levels > 0 => {
                (self.vm.read_field(object, offset, element)?, access.stable_levels)
            }
            (Op::Object(object, levels @ 1..), Memory::Element(_)) => {
                (self.vm.read_element(object, self.graph.bits(node.inputs[1])? as i32, element)?, levels)
            }
            _ => return None,
        };
        (levels == 0 || constant != Constant::Bits(0))
            .then(|| self.constant(constant, element, levels.saturating_sub(1)))
    }

    /// Notes that a location holds a value.
    pub fn remember(&mut self, access: Access, address: &[Value], value: Value) {
        let known = &mut self.memories[self.block.index()];
        if known.len() == CAPACITY {
            known.remove(0);
        }
        known.extend(Remembered::new(access, address, value));
    }

    pub(super) fn update_memory(&mut self, value: Value) {
        let Node { op, inputs, .. } = self.graph[value].clone();
        if let Some(written) = op.clobbers() {
            let graph = &self.graph;
            let is_fresh = |object: Value| graph[object].op.is_new();
            let is_elsewhere = |entry: &Remembered| match op {
                Op::Store(access) if written.is_tracked() => {
                    let index = (access.scale != 0).then(|| graph.bits(inputs[1])).flatten();
                    let other_index = (entry.index != Value::NONE).then(|| graph.bits(entry.index)).flatten();
                    entry.base != inputs[0] && is_fresh(entry.base) && is_fresh(inputs[0])
                        || index.zip(other_index).is_some_and(|(ours, theirs)| ours != theirs)
                }
                _ => false,
            };
            self.memories[self.block.index()]
                .retain(|entry| !entry.memory.is_changed_by(written) || is_elsewhere(entry));
        }
        match op {
            Op::Load(access) => self.remember(access, &inputs, value),
            // What the program may not have narrowed reads back as something else.
            Op::Store(access)
                if access.barrier != Barrier::None || self.fits(inputs[access.arity()], access.element) =>
            {
                self.remember(access, &inputs, inputs[access.arity()]);
            }
            _ => {}
        }
    }

    fn fits(&self, value: Value, element: BasicType) -> bool {
        element.size() >= 4 || super::Range::of(element).covers(self.range(value))
    }
}
