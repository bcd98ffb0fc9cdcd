//! The accessors of `Unsafe`, which are told apart by their names: a verb, a type, then an ordering.

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind};

use super::Builder;
use crate::ir::{Access, Atomic, Fence, Memory, Node, Op, Value};
use crate::simplify::Question;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Get,
    Put,
    Update(Atomic),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    Plain,
    /// Acquire, release or opaque.
    OneWay,
    Volatile,
}

const VERBS: [(&str, Verb); 7] = [
    ("getAndAdd", Verb::Update(Atomic::Add)),
    ("getAndSet", Verb::Update(Atomic::Swap)),
    ("compareAndSet", Verb::Update(Atomic::CompareAndSet)),
    ("weakCompareAndSet", Verb::Update(Atomic::CompareAndSet)),
    ("compareAndExchange", Verb::Update(Atomic::CompareAndExchange)),
    ("get", Verb::Get),
    ("put", Verb::Put),
];

const TYPES: [(&str, BasicType); 9] = [
    ("Reference", BasicType::Reference),
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Short", BasicType::Short),
    ("Char", BasicType::Char),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
];

fn parse(name: &[u8]) -> Option<(Verb, BasicType, Order)> {
    let (rest, verb) = VERBS.iter().find_map(|&(prefix, verb)| Some((name.strip_prefix(prefix.as_bytes())?, verb)))?;
    let (rest, element) =
        TYPES.iter().find_map(|&(prefix, element)| Some((rest.strip_prefix(prefix.as_bytes())?, element)))?;
    let order = match rest {
        b"" | b"Plain" | b"Unaligned" => Order::Plain,
        b"Acquire" | b"Release" | b"Opaque" => Order::OneWay,
        b"Volatile" => Order::Volatile,
        _ => return None,
    };
    Some((verb, element, order))
}

impl Builder<'_> {
    /// Builds a call to `Unsafe` in place, if it is an accessor of an object and an offset.
    pub(super) fn raw_access(&mut self, name: &[u8], descriptor: &[u8], arguments: &[Value]) -> Option<Value> {
        let (verb, element, order) = parse(name).filter(|_| descriptor.starts_with(b"(Ljava/lang/Object;J"))?;
        let (&[_, base, offset], operands) = arguments.split_first_chunk()?;
        let is_supported = match verb {
            Verb::Get => operands.is_empty(),
            Verb::Put => operands.len() == 1,
            Verb::Update(_) => matches!(element, BasicType::Int | BasicType::Long | BasicType::Reference),
        };
        if !is_supported {
            return None;
        }
        // A boolean in memory may be any byte.
        let stored = if element == BasicType::Boolean { BasicType::Byte } else { element };
        let memory = if self.editor.graph.bits(base).is_some() { Memory::Native } else { Memory::Unknown };
        let mut access = Access::new(stored, memory, 0);
        let mut inputs = vec![base];
        let (index, displacement) = match self.editor.graph.bits(offset) {
            Some(bits) => (None, bits),
            None => Some(self.editor.graph.base_and_offset(offset)).map(|(index, bits)| (Some(index), bits))?,
        };
        let index = i32::try_from(displacement).map(|small| access.offset = small).map_or(Some(offset), |()| index);
        access.scale = index.is_some().into();
        inputs.extend(index);
        inputs.extend(operands);
        let fence = |builder: &mut Self, fence| builder.editor.add(Node::new(Op::Fence(fence), None, &[]));
        Some(match verb {
            Verb::Get => {
                let value = self.editor.load(Access { ordered: order != Order::Plain, ..access }, &inputs);
                if element != BasicType::Boolean {
                    return Some(value);
                }
                let zero = self.editor.graph.int(0);
                self.editor.boolean(Question::compare(Condition::Ne, value, zero))
            }
            Verb::Put => {
                if order == Order::OneWay {
                    fence(self, Fence::AcquireRelease);
                }
                self.editor.add(Node::new(
                    Op::Store(Access { ordered: order == Order::Volatile, ..access }),
                    None,
                    &inputs,
                ));
                Value::NONE
            }
            Verb::Update(atomic) => {
                let kind = if atomic == Atomic::CompareAndSet { Some(Kind::Int) } else { element.kind() };
                self.editor.add(Node::new(Op::Atomic(atomic, access), kind, &inputs))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_taken_apart() {
        assert_eq!(parse(b"getAndAddLongRelease"), Some((Verb::Update(Atomic::Add), BasicType::Long, Order::OneWay)));
        assert_eq!(parse(b"putReferenceVolatile"), Some((Verb::Put, BasicType::Reference, Order::Volatile)));
        assert_eq!(parse(b"getAndBitwiseOrInt"), None);
        assert_eq!(parse(b"putLongParts"), None);
    }
}
