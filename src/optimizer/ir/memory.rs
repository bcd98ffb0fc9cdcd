//! What loads and stores address, and which of them may overlap.

use rjvm_classfile::BasicType;

/// A class of memory. Accesses to different classes never overlap, `Unknown` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The instance fields at one offset.
    Field(i32),
    /// Like `Field`, but written by constructors alone, so that it survives calls.
    FinalField(i32),
    /// The static field at an address.
    Static(usize),
    Element(BasicType),
    /// The elements of some array.
    AnyElement,
    /// Never changes.
    Immutable,
    /// Whether memory sessions are open. Another thread may close one at any safepoint. If that is a poll, the runtime
    /// deoptimizes the frame, so that loops need not look again.
    Sessions,
    /// Outside the heap.
    Native,
    Unknown,
}

impl Memory {
    /// Whether a load may be reused or moved.
    pub fn is_tracked(self) -> bool {
        !matches!(self, Memory::AnyElement | Memory::Native | Memory::Unknown)
    }

    /// Whether a write to `written` may change this memory.
    pub fn is_changed_by(self, written: Memory) -> bool {
        match self {
            Memory::Immutable => false,
            Memory::FinalField(_) => self == written,
            _ if !self.is_tracked() => true,
            Memory::Element(_) if written == Memory::AnyElement => true,
            _ => self == written || written == Memory::Unknown,
        }
    }
}

/// How a reference passes between a register and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    None,
    Ordinary,
    /// The base is the fixed address of a slot in an old object.
    FixedSlot,
}

/// Addresses `base + index * scale + offset`. The inputs are the base, the index if any, then the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub element: BasicType,
    pub memory: Memory,
    pub offset: i32,
    /// Zero if there is no index.
    pub scale: u8,
    pub barrier: Barrier,
    /// Other accesses may not move across this one.
    pub ordered: bool,
    /// Of a field whose first value other than the default stays: one, plus its array dimensions.
    pub stable_levels: u8,
}

impl Access {
    pub fn new(element: BasicType, memory: Memory, offset: i32) -> Access {
        let barrier = if element.is_reference() { Barrier::Ordinary } else { Barrier::None };
        Access { element, memory, offset, scale: 0, barrier, ordered: false, stable_levels: 0 }
    }

    pub fn without_barrier(self) -> Access {
        Access { barrier: Barrier::None, ..self }
    }

    /// How many inputs form the address.
    pub fn arity(self) -> usize {
        1 + usize::from(self.scale != 0)
    }
}
