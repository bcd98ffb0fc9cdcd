//! Methods of the JDK that only this tier treats specially, mostly because it may know their arguments.

use std::mem::offset_of;

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind, VmAnnotations};
use rjvm_compiler::abi::{ClassFlags, ClassHeader, LeafEffect, LibraryLeaf};

use super::heap::element_access;
use super::intrinsics::Call;
use super::{Builder, Parsed};
use crate::code::Reason;
use crate::ir::{Access, Binary, Check, Memory, Node, OnNull, Op, Type, Unary, Value};
use crate::simplify::{Question, Range};
use crate::vm::{ClassRef, Leaf};

impl Builder<'_> {
    pub(super) fn library_call(&mut self, call: Call<'_>) -> Parsed<Option<Value>> {
        let Call { method, info, arguments } = call;
        let class = info.class_name.strip_prefix(b"java/lang/").unwrap_or(info.class_name);
        let is_constant = |value: Value| self.editor.graph[value].op.is_constant();
        // The callers of `getChar` and `putChar` have checked the bounds.
        let chars = Access { memory: Memory::AnyElement, ..element_access(BasicType::Char) };
        Ok(match (class, info.name, arguments) {
            (b"Object", b"clone", &[object]) => self.copy_object(call, object)?,
            (b"java/util/Arrays", b"copyOf", &[array, length, class]) if info.descriptor.starts_with(b"([L") => {
                let start = self.editor.graph.int(0);
                self.copy_references(call, array, [start, length], class)?
            }
            (b"java/util/Arrays", b"copyOfRange", &[array, start, end, class]) => {
                self.copy_references(call, array, [start, end], class)?
            }
            (b"Class", b"cast", &[mirror, object]) => {
                let question = self
                    .constant_class(mirror)
                    .map(|class| Question::of(Check::Instance(class, OnNull::Passes), &[object]));
                question.map(|question| self.guard(question, Reason::Intrinsic).map(|()| object)).transpose()?
            }
            (b"Class", b"getSuperclass", &[mirror]) => Some(self.superclass(mirror)?),
            (b"Class", b"isHidden", &[mirror]) => {
                let class = self.editor.mirrored(mirror);
                let lacks = self.lacks_flag(class, ClassFlags::HIDDEN);
                Some(self.editor.boolean(lacks.negated()))
            }
            (b"Math", b"multiplyExact", &[left, right]) => self.multiply_exactly(left, right)?,
            (b"Integer" | b"Long", b"rotateLeft", &[value, distance]) => {
                Some(self.editor.binary(Binary::RotateLeft, value, distance))
            }
            (b"Integer" | b"Long", b"rotateRight", &[value, distance]) => {
                let distance = self.editor.unary(Unary::Negate, Kind::Int, distance);
                Some(self.editor.binary(Binary::RotateLeft, value, distance))
            }
            (b"StringUTF16", b"getChar", _) => Some(self.editor.load(chars, arguments)),
            (b"StringUTF16", b"putChar", &[bytes, index, value]) => Some(self.store(chars, &[bytes, index], value)),
            (b"ref/Reference", b"reachabilityFence", _) => {
                self.editor.add(Node::new(Op::KeepAlive, None, arguments));
                Some(Value::NONE)
            }
            (b"reflect/Array", b"newArray", &[mirror, length]) => {
                let class = self.constant_class(mirror).and_then(|element| self.vm.array_of(element));
                Some(match class {
                    Some(class) => self.allocate_array(class, length, Reason::Intrinsic)?,
                    None => self.new_array_of(call, mirror, length)?,
                })
            }
            (b"invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                let answer = is_constant(value);
                Some(self.editor.graph.int(answer.into()))
            }
            (b"invoke/MethodHandleImpl", b"profileBoolean", &[result, _]) => Some(result),
            (b"invoke/Invokers", b"checkCustomized", &[handle]) if is_constant(handle) => Some(Value::NONE),
            (b"invoke/CallSite", b"getTargetVolatile", &[site])
            | (b"invoke/MutableCallSite", b"getTarget", &[site]) => {
                let site = self.editor.graph.as_object(site).filter(|_| self.request.speculates);
                site.and_then(|site| self.vm.call_site_target(site)).map(|target| self.object(target))
            }
            (b"jdk/internal/misc/Unsafe", b"allocateInstance", &[_, mirror]) => {
                self.constant_class(mirror).filter(|&class| self.is_plain(class)).map(|class| self.allocate(class))
            }
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", _) => self.caller_class(),
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) => {
                let zero = self.editor.graph.constant(self.editor.graph.kind(length), 0);
                self.guard(Question::compare(Condition::Ge, length, zero), Reason::Intrinsic)?;
                self.guard(Question::of(Check::Below, &[index, length]), Reason::Intrinsic)?;
                Some(index)
            }
            _ => self.vm.leaf(method).map(|leaf| self.call_leaf(leaf, call)).transpose()?,
        })
    }

    /// An array of the class that a `Class` object stands for.
    fn new_array_of(&mut self, call: Call<'_>, mirror: Value, length: Value) -> Parsed<Value> {
        let (is_null, zero) = (self.editor.is_null(mirror), self.editor.graph.int(0));
        self.guard(is_null.negated(), Reason::Intrinsic)?;
        self.guard(Question::compare(Condition::Ge, length, zero), Reason::Intrinsic)?;
        let element = self.editor.mirrored(mirror);
        let field = Access::new(BasicType::Int, Memory::Unknown, offset_of!(ClassHeader, array_class) as i32);
        let class = self.editor.load(field, &[element]);
        self.unless_declined(Question::compare(Condition::Ne, class, zero), call, |builder| {
            let class = builder.editor.unary(Unary::Reinterpret, Kind::Long, class);
            Ok(builder.allocate_references(class, length))
        })
    }

    fn superclass(&mut self, mirror: Value) -> Parsed<Value> {
        let class = self.editor.mirrored(mirror);
        let above = match self.constant_class(mirror) {
            Some(class) => self.editor.graph.long(class.superclass.into()),
            None => self.class_word(class, offset_of!(ClassHeader, superclass)),
        };
        let (none, null) = (self.editor.graph.long(0), self.editor.graph.null());
        let is_root = Question::of(Check::Equal, &[above, none]);
        self.choose(is_root, 0.25, |_| Ok(null), |builder| Ok(builder.editor.mirror(above)))
    }

    /// Multiplies by a positive constant, guessing that the other factor is an index. Then the check can leave a loop.
    fn multiply_exactly(&mut self, left: Value, right: Value) -> Parsed<Option<Value>> {
        let graph = &mut self.editor.graph;
        let (index, size) = if graph.bits(left).is_some() { (right, left) } else { (left, right) };
        let (kind, Some(factor @ 1..)) = (graph.kind(index), graph.bits(size)) else { return Ok(None) };
        if kind != graph.kind(size) {
            return Ok(None);
        }
        let limit = graph.constant(kind, Range::of(kind.basic_type()).high / factor);
        self.guard(Question::of(Check::Below, &[index, limit]), Reason::Intrinsic)?;
        Ok(Some(self.editor.binary(Binary::Mul, index, size)))
    }

    /// Calls the C function that does a method's work, and the method itself if the function declines.
    fn call_leaf(&mut self, leaf: LibraryLeaf, call: Call<'_>) -> Parsed<Value> {
        let (padding, declined) = (self.editor.graph.int(0), self.editor.graph.long(LibraryLeaf::DECLINED as i64));
        let slots = |&value: &Value| [value, padding].into_iter().take(self.editor.graph.kind(value).slots());
        let slots: Vec<Value> = call.arguments.iter().flat_map(slots).collect();
        let words = if slots.len() > LibraryLeaf::WORDS { call.arguments } else { &slots };
        let function =
            Leaf { writes: leaf.effect == LeafEffect::WritesArrays, ..Leaf::pure(leaf.function as *const ()) };
        let bits = self.editor.add(Node::new(Op::Leaf(function), Some(Kind::Long), words));
        let result = |builder: &mut Self| {
            Ok(call.result_kind().map_or(Value::NONE, |kind| builder.editor.unary(Unary::Reinterpret, kind, bits)))
        };
        match leaf.effect {
            LeafEffect::Pure => result(self),
            _ => self.unless_declined(Question::compare(Condition::Ne, bits, declined), call, result),
        }
    }

    /// Tells later loads what a box holds, whichever way `valueOf` came by it.
    pub(super) fn note_boxing(&mut self, Call { info, arguments, .. }: Call<'_>, result: Value) {
        if let (b"valueOf", &[b'(', letter, b')', ..], &[value]) = (info.name, info.descriptor, arguments)
            && let Some((offset, element)) = self.vm.box_offset(info.class).zip(BasicType::from_letter(letter))
        {
            self.editor.refine(result, Type::exactly(info.class));
            let value = self.editor.narrow(value, element);
            self.editor.remember(Access::new(element, Memory::FinalField(offset), offset), &[result], value);
        }
    }

    pub(super) fn constant_class(&self, mirror: Value) -> Option<ClassRef> {
        self.vm.mirrored_class(self.editor.graph.as_object(mirror)?)
    }

    /// Whether an instance takes nothing but memory.
    fn is_plain(&self, class: ClassRef) -> bool {
        let is_special =
            class.is(ClassFlags::INTERFACE | ClassFlags::ARRAY | ClassFlags::PRIMITIVE | ClassFlags::SLOW_ALLOCATION);
        class.is_initialized() && !is_special && self.vm.boot_class(b"Ljava/lang/Class;") != Some(class)
    }

    /// The caller of the caller-sensitive method being parsed, if that is inlined in ordinary code.
    fn caller_class(&mut self) -> Option<Value> {
        let [.., caller, sensitive] = &self.scopes[..] else { return None };
        let is_plumbing = [&b"java/lang/"[..], b"jdk/internal/reflect/"]
            .iter()
            .any(|prefix| caller.info.class_name.starts_with(prefix));
        let is_plain = sensitive.info.annotations.contains(VmAnnotations::CALLER_SENSITIVE) && !is_plumbing;
        let class = caller.info.class;
        is_plain.then(|| self.object(self.vm.mirror(class)))
    }
}
