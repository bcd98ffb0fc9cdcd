//! Writes the tables that describe the code's frames.

use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;

use super::Program;
use crate::code::{ObjectRecord, Place, Role, SPAN, Scope, SiteRecord, Source, Tables};
use crate::ir::{Op, StateId, Value};

pub struct TableWriter<'a> {
    program: Program<'a>,
    pub tables: Tables,
    scopes: FxHashMap<StateId, u32>,
    words: FxHashMap<u64, usize>,
    objects: FxHashMap<Value, usize>,
    /// By value: whether it is an allocation that was removed.
    is_virtual: Vec<bool>,
}

impl<'a> TableWriter<'a> {
    pub fn new(program: Program<'a>) -> Self {
        let mut is_virtual = vec![false; program.graph.nodes.len()];
        program
            .graph
            .states
            .iter()
            .flat_map(|state| &state.objects)
            .for_each(|described| is_virtual[described.object.index()] = true);
        let (scopes, words, objects) = Default::default();
        TableWriter { program, tables: Tables::default(), scopes, words, objects, is_virtual }
    }

    /// Whether everything written fitted its field.
    pub fn is_intact(&self) -> bool {
        self.words.len().max(self.objects.len()).max(self.tables.frame_size / 8) <= u16::MAX.into()
    }

    pub fn add_site(
        &mut self,
        offset: usize,
        role: Role,
        state: Option<StateId>,
        references: &[Place],
        values: impl Iterator<Item = Place>,
    ) {
        let (scope, places) = (state.map(|state| self.scope(state)), self.tables.places.len() as u32);
        self.tables.earlier_sites.resize(offset / SPAN + 1, self.tables.sites.len() as u32);
        self.tables.places.extend(references.iter().copied().chain(values));
        self.tables.sites.push(SiteRecord {
            offset: offset as u32,
            scope,
            places,
            references: references.len() as u16,
            landing: None,
            role,
        });
    }

    fn word(&mut self, word: u64) -> u16 {
        *self.words.entry(word).or_insert_with(|| {
            self.tables.words.push(word);
            self.tables.words.len() - 1
        }) as u16
    }

    fn object_id(&mut self, object: Value) -> u16 {
        let next = self.objects.len();
        *self.objects.entry(object).or_insert(next) as u16
    }

    fn source(&mut self, value: Value) -> Source {
        if value == Value::NONE {
            return Source::Dead;
        }
        let node = &self.program.graph[value];
        match node.op {
            Op::Const(bits) => Source::Bits(self.word(bits as u64)),
            Op::Object(object, _) => Source::Constant(self.word(self.program.constants[&object] as u64)),
            _ if self.is_virtual[value.index()] => Source::Virtual(self.object_id(value)),
            _ if node.kind == Some(Kind::Reference) => Source::Reference,
            _ => Source::Word,
        }
    }

    fn scope(&mut self, id: StateId) -> u32 {
        if let Some(&index) = self.scopes.get(&id) {
            return index;
        }
        let graph = self.program.graph;
        let state = &graph[id];
        let caller = state.caller.map(|caller| self.scope(caller));
        let start = self.tables.sources.len() as u32;
        for &value in &state.values {
            let source = self.source(value);
            self.tables.sources.push(source);
        }
        let objects = state.objects.iter().map(|described| {
            let allocation = &graph[described.object];
            let (Op::New(class) | Op::NewArray(class, _)) = allocation.op else {
                unreachable!("only allocations are virtual")
            };
            let length = allocation.inputs.first().and_then(|&length| graph.bits(length)).map(|length| length as i32);
            let fields =
                described.fields.iter().map(|&(offset, size, value)| (offset, size, self.source(value))).collect();
            ObjectRecord { id: self.object_id(described.object), class, length, fields }
        });
        let (objects, sources) = (objects.collect(), start..self.tables.sources.len() as u32);
        let (method, bci, resume, locals, locks) = (state.method, state.bci, state.resume, state.locals, state.locks);
        self.tables.scopes.push(Scope { method, bci, resume, locals, locks, caller, sources, objects });
        self.scopes.insert(id, self.tables.scopes.len() as u32 - 1);
        self.tables.scopes.len() as u32 - 1
    }
}
