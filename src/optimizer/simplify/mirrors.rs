//! From a class's address to its `Class` object, and back. Going one way and then the other takes no load.

use std::mem::offset_of;

use rjvm_classfile::{BasicType, Kind};
use rjvm_compiler::abi::{ClassHeader, KnownField};

use super::Editor;
use crate::ir::{Access, Memory, Node, Op, Type, Value};

const MIRROR_SLOT: i32 = offset_of!(ClassHeader, mirror_slot) as i32;

impl Editor<'_> {
    /// The `Class` object of the class at an address.
    pub fn mirror(&mut self, class: Value) -> Value {
        if let Some(address) = self.graph.bits(class) {
            return self.constant(self.vm.mirror(self.vm.class_at(address as u32)), BasicType::Reference, 0);
        }
        let slot = self.load(Access::new(BasicType::Long, Memory::Immutable, MIRROR_SLOT), &[class]);
        let ty = self.vm.boot_class(b"Ljava/lang/Class;").map_or(Type::NON_NULL, Type::exactly);
        let load = Op::Load(Access::new(BasicType::Reference, Memory::Immutable, 0));
        self.add(Node::new(load, Some(Kind::Reference), &[slot]).typed(ty))
    }

    /// The address of the class that a `Class` object stands for, where that takes no load.
    pub(super) fn known_mirrored(&mut self, mirror: Value) -> Option<Value> {
        if let Some(object) = self.graph.as_object(mirror) {
            return Some(self.graph.long(self.vm.mirrored_class(object)?.address() as i64));
        }
        let base_of = |value: Value, offset: i32| match self.graph[value].op {
            Op::Load(access) if (access.memory, access.offset) == (Memory::Immutable, offset) => {
                Some(self.graph[value].inputs[0])
            }
            _ => None,
        };
        base_of(base_of(mirror, 0)?, MIRROR_SLOT)
    }

    /// The address of the class that a `Class` object, which is not null, stands for.
    pub fn mirrored(&mut self, mirror: Value) -> Value {
        self.known_mirrored(mirror).unwrap_or_else(|| {
            let offset = self.vm.field_offset(KnownField::ClassVmClass).expect("Class is loaded before anything runs");
            self.load(Access::new(BasicType::Long, Memory::Immutable, offset), &[mirror])
        })
    }
}
