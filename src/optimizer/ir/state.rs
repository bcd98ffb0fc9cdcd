//! Frame states: what the interpreter needs in order to carry on from a point in optimized code.

use rjvm_classfile::Bci;
use rustc_hash::FxHashMap;

use super::{Graph, StateId, Value};
use crate::code::Resume;
use crate::vm::MethodRef;

/// An object that was never allocated, with the contents that it has in one state.
#[derive(Clone, Debug)]
pub struct VirtualObject {
    /// The allocation, which is no longer in any block.
    pub object: Value,
    /// Offset, size in bytes and value of each field that was written.
    pub fields: Vec<(i32, u8, Value)>,
}

/// One Java frame. Its callers are shared with the other states of the same inlined call.
#[derive(Clone, Debug)]
pub struct State {
    pub method: MethodRef,
    pub bci: Bci,
    pub resume: Resume,
    /// The locals, the operand stack, then the objects locked, oldest first.
    pub values: Vec<Value>,
    pub locals: u16,
    pub locks: u16,
    pub caller: Option<StateId>,
    /// In an innermost state: the virtual objects of the whole chain.
    pub objects: Vec<VirtualObject>,
}

impl State {
    pub fn all_values(&self) -> impl Iterator<Item = Value> {
        let fields = self.objects.iter().flat_map(|object| object.fields.iter().map(|field| field.2));
        self.values.iter().copied().chain(fields)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let fields = self.objects.iter_mut().flat_map(|object| object.fields.iter_mut().map(|field| &mut field.2));
        self.values.iter_mut().chain(fields)
    }
}

impl Graph {
    /// A state and its callers, innermost first.
    pub fn chain(&self, state: Option<StateId>) -> impl Iterator<Item = &State> {
        std::iter::successors(state.map(|id| &self[id]), |state| state.caller.map(|id| &self[id]))
    }

    /// Visits the values that must be somewhere for a state to be rebuilt, in the order that the
    /// finished code's tables follow.
    pub fn for_each_state_value(&self, state: Option<StateId>, mut visit: impl FnMut(Value)) {
        let Some(innermost) = state else { return };
        let objects = &self[innermost].objects;
        for state in self.chain(state) {
            state.all_values().for_each(|value| {
                let is_stored = value != Value::NONE && !self[value].op.is_constant();
                if is_stored && objects.iter().all(|virtual_object| virtual_object.object != value) {
                    visit(value);
                }
            });
        }
    }

    /// A copy of an innermost state with other values. Callers are shared as they are.
    pub fn map_state(&mut self, state: StateId, map: impl Fn(&Graph, Value) -> Value) -> StateId {
        let mut copy = self[state].clone();
        copy.values_mut().filter(|value| **value != Value::NONE).for_each(|value| *value = map(self, *value));
        self.new_state(copy)
    }

    /// Changes the values that some nodes use, in their inputs and their states.
    pub fn rename(&mut self, nodes: impl IntoIterator<Item = Value>, map: &impl Fn(Value) -> Value) {
        let mut copies = FxHashMap::default();
        for node in nodes {
            self[node].inputs.iter_mut().for_each(|input| *input = map(*input));
            self[node].state = self[node].state.map(|state| self.map_chain(state, map, &mut copies));
        }
    }

    /// Maps a state and its callers, copying only those that change, and each once.
    fn map_chain(
        &mut self,
        state: StateId,
        map: &impl Fn(Value) -> Value,
        copies: &mut FxHashMap<StateId, StateId>,
    ) -> StateId {
        if let Some(&copy) = copies.get(&state) {
            return copy;
        }
        let caller = self[state].caller.map(|caller| self.map_chain(caller, map, copies));
        let is_same = caller == self[state].caller && self[state].all_values().all(|value| map(value) == value);
        let copy = if is_same { state } else { self.map_state(state, |_, value| map(value)) };
        self[copy].caller = caller;
        copies.insert(state, copy);
        copy
    }
}
