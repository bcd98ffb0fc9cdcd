//! Methods of the JDK that become nodes in place of calls.
//!
//! An intrinsic covers the common case and guards against the rest. Once a guard has failed, the site calls
//! the method as written.

use std::mem::offset_of;

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind, VmAnnotations, descriptor};
use rjvm_compiler::abi::{ClassFlags, ClassHeader, LeafEffect, LibraryLeaf, ThreadPrefix, object};
use rjvm_compiler::masm::Feature;

use super::heap::element_access;
use super::{Builder, Parsed};
use crate::code::Reason;
use crate::ir::{Access, Binary, Check, Fence, Memory, Node, OnNull, Op, Type, Unary, Value};
use crate::simplify::Question;
use crate::vm::{Callee, ClassRef, Leaf, MethodInfo, MethodRef};

/// Moves the bytes of primitive elements between arrays whose bounds have been checked.
///
/// # Safety
/// Both ranges are within arrays, which stay where they are.
unsafe extern "C" fn move_bytes(from: *const u8, from_offset: usize, to: *mut u8, to_offset: usize, size: usize) {
    let elements = object::ELEMENTS as usize;
    // SAFETY: the caller vouches for the ranges.
    unsafe { std::ptr::copy(from.add(elements + from_offset), to.add(elements + to_offset), size) }
}

/// The operations that a method of `Math`, `Integer` and the like is, given the kind of its first argument.
fn operation(class: &[u8], name: &[u8], kind: Kind) -> Option<Op> {
    let is_integer = matches!(kind, Kind::Int | Kind::Long);
    let is_math = matches!(class, b"Math" | b"StrictMath");
    let rounds = is_math && Feature::Rounding.is_available();
    let is_boxed_integer = matches!(class, b"Integer" | b"Long");
    let counts_bits = is_boxed_integer && Feature::BitCounts.is_available();
    Some(match name {
        b"min" if is_math && is_integer => Op::Binary(Binary::Min),
        b"max" if is_math && is_integer => Op::Binary(Binary::Max),
        b"multiplyHigh" if is_math => Op::Binary(Binary::MulHigh),
        b"unsignedMultiplyHigh" if is_math => Op::Binary(Binary::UnsignedMulHigh),
        b"abs" if is_math => Op::Unary(Unary::Abs),
        b"sqrt" if is_math => Op::Unary(Unary::Sqrt),
        b"floor" if rounds => Op::Unary(Unary::Floor),
        b"ceil" if rounds => Op::Unary(Unary::Ceil),
        b"rint" if rounds => Op::Unary(Unary::Rint),
        b"fma" if is_math && Feature::FusedMultiplyAdd.is_available() => Op::FusedMultiplyAdd,
        b"rotateLeft" if is_boxed_integer => Op::Binary(Binary::RotateLeft),
        b"numberOfLeadingZeros" if counts_bits => Op::Unary(Unary::LeadingZeros),
        b"numberOfTrailingZeros" if counts_bits => Op::Unary(Unary::TrailingZeros),
        b"bitCount" if counts_bits => Op::Unary(Unary::BitCount),
        b"reverseBytes" if is_boxed_integer => Op::Unary(Unary::ReverseBytes),
        b"floatToRawIntBits" | b"intBitsToFloat" if class == b"Float" => Op::Unary(Unary::Reinterpret),
        b"doubleToRawLongBits" | b"longBitsToDouble" if class == b"Double" => Op::Unary(Unary::Reinterpret),
        _ => return None,
    })
}

impl Builder<'_> {
    /// Builds a call in place and yields its result, or yields `None` having added nothing of effect.
    pub(super) fn intrinsic(
        &mut self,
        method: MethodRef,
        info: &MethodInfo<'_>,
        arguments: &[Value],
    ) -> Parsed<Option<Value>> {
        let result_kind = descriptor::return_basic_type(info.descriptor).kind();
        let is_boot =
            info.annotations.contains(VmAnnotations::INTRINSIC_CANDIDATE) || info.class_name.starts_with(b"java/");
        if !is_boot || self.has_failed(Reason::Intrinsic) {
            return Ok(None);
        }
        let class = info.class_name.strip_prefix(b"java/lang/").unwrap_or(info.class_name);
        if let Some(op) =
            arguments.first().and_then(|&first| operation(class, info.name, self.editor.graph.kind(first)))
        {
            return Ok(Some(self.editor.add(Node::new(op, result_kind, arguments))));
        }
        let effect = |builder: &mut Self, op, inputs: &[Value]| {
            builder.editor.add(Node::new(op, None, inputs));
            Some(Value::NONE)
        };
        Ok(match (class, info.name, arguments) {
            (b"jdk/internal/misc/Unsafe", b"loadFence" | b"storeFence", _) => {
                effect(self, Op::Fence(Fence::AcquireRelease), &[])
            }
            (b"jdk/internal/misc/Unsafe", b"storeStoreFence", _) => effect(self, Op::Fence(Fence::StoreStore), &[]),
            (b"jdk/internal/misc/Unsafe", b"fullFence", _) => effect(self, Op::Fence(Fence::Full), &[]),
            (b"jdk/internal/misc/Unsafe", b"allocateInstance", &[_, mirror]) => {
                let is_plain = |class: &ClassRef| {
                    class.is_initialized() && !class.is(ClassFlags::all() - ClassFlags::FINAL - ClassFlags::PERMANENT)
                };
                let is_mirror = |class: &ClassRef| self.vm.boot_class(b"Ljava/lang/Class;") == Some(*class);
                self.constant_class(mirror)
                    .filter(|class| is_plain(class) && !is_mirror(class))
                    .map(|class| self.allocate(class))
            }
            (b"jdk/internal/misc/Unsafe", ..) => self.raw_access(info.name, info.descriptor, arguments),
            (b"Thread", b"onSpinWait", _) => effect(self, Op::Fence(Fence::Spin), &[]),
            (b"Thread", b"currentThread", _) => {
                Some(self.thread_word(info, offset_of!(ThreadPrefix, context.current_thread), true))
            }
            (b"Thread", b"currentCarrierThread", _) => {
                Some(self.thread_word(info, offset_of!(ThreadPrefix, context.carrier_thread), true))
            }
            (b"Thread", b"scopedValueCache", _) => {
                Some(self.thread_word(info, offset_of!(ThreadPrefix, context.scoped_value_cache), false))
            }
            (b"ref/Reference", b"reachabilityFence", _) => effect(self, Op::KeepAlive, arguments),
            (b"Integer" | b"Long", b"rotateRight", &[value, distance]) => {
                let distance = self.editor.unary(Unary::Negate, Kind::Int, distance);
                Some(self.editor.binary(Binary::RotateLeft, value, distance))
            }
            (b"Object", b"<init>", &[object]) => Some(self.finish_construction(method, info, object)?),
            (b"Object", b"getClass", &[object]) => {
                let class = self.editor.class_of(object);
                Some(self.editor.mirror(class))
            }
            (b"Object", b"hashCode", &[object]) | (b"System", b"identityHashCode", &[object]) => {
                self.identity_hash(method, info, object)?
            }
            (b"Object", b"clone", &[object]) => self.copy_object(object)?,
            (b"Class", ..) => self.class_intrinsic(info.name, arguments)?,
            (b"reflect/Array", b"newArray", &[mirror, length]) => {
                let class = self.constant_class(mirror).and_then(|element| self.vm.array_of(element));
                class.map(|class| self.allocate_array(class, length, Reason::Intrinsic)).transpose()?
            }
            (b"System", b"arraycopy", &[from, from_index, to, to_index, count]) => {
                self.copy_range([from, from_index], [to, to_index], count)?
            }
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) => {
                let zero = self.editor.graph.constant(self.editor.graph.kind(length), 0);
                self.guard(Question::compare(Condition::Ge, length, zero), Reason::Intrinsic)?;
                self.guard(Question::of(Check::Below, &[index, length]), Reason::Intrinsic)?;
                Some(index)
            }
            // The callers of these two have checked the bounds.
            (b"StringUTF16", b"getChar", _) => {
                Some(self.editor.load(Access { memory: Memory::Unknown, ..element_access(BasicType::Char) }, arguments))
            }
            (b"StringUTF16", b"putChar", _) => effect(
                self,
                Op::Store(Access { memory: Memory::Unknown, ..element_access(BasicType::Char) }),
                arguments,
            ),
            (b"invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                Some(self.editor.graph.int(self.editor.graph[value].op.is_constant().into()))
            }
            (b"invoke/MethodHandleImpl", b"profileBoolean", &[result, _]) => Some(result),
            (b"invoke/Invokers", b"checkCustomized", &[handle]) if self.editor.graph[handle].op.is_constant() => {
                Some(Value::NONE)
            }
            (b"invoke/CallSite", b"getTargetVolatile", &[site])
            | (b"invoke/MutableCallSite", b"getTarget", &[site]) => {
                let target = self
                    .editor
                    .graph
                    .as_object(site)
                    .filter(|_| self.request.speculates)
                    .and_then(|site| self.vm.call_site_target(site));
                target.map(|target| self.object(target))
            }
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", _) => self.caller_class(),
            _ => self.vm.leaf(method).map(|leaf| self.call_leaf(leaf, method, info, arguments)).transpose()?,
        })
    }

    /// Calls the C function that does a method's work, and the method itself if the function declines.
    fn call_leaf(
        &mut self,
        leaf: LibraryLeaf,
        method: MethodRef,
        info: &MethodInfo<'_>,
        arguments: &[Value],
    ) -> Parsed<Value> {
        let (padding, declined) = (self.editor.graph.int(0), self.editor.graph.long(LibraryLeaf::DECLINED as i64));
        let slots = |&value: &Value| [value, padding].into_iter().take(self.editor.graph.kind(value).slots());
        let slots: Vec<Value> = arguments.iter().flat_map(slots).collect();
        let function = Leaf { address: leaf.function as usize, writes: leaf.effect == LeafEffect::WritesArrays };
        let bits = self.editor.add(Node::new(Op::Leaf(function), Some(Kind::Long), &slots));
        let kind = descriptor::return_basic_type(info.descriptor).kind();
        let result = kind.map_or(Value::NONE, |kind| self.editor.unary(Unary::Reinterpret, kind, bits));
        let succeeded = Question::compare(Condition::Ne, bits, declined);
        match leaf.effect {
            LeafEffect::Pure => Ok(result),
            _ if self.may_guess(Reason::Receiver) => self.guard(succeeded, Reason::Receiver).map(|()| result),
            _ => self.choose(
                succeeded,
                0.98,
                |_| Ok(result),
                |builder| builder.emit_call(Callee::Direct(method), info, arguments),
            ),
        }
    }

    /// Tells later loads what a box holds, whichever way `valueOf` came by it.
    pub(super) fn note_boxing(&mut self, info: &MethodInfo<'_>, arguments: &[Value], result: Value) {
        if let (b"valueOf", &[b'(', letter, b')', ..], &[value]) = (info.name, info.descriptor, arguments)
            && let Some((offset, element)) = self.vm.box_offset(info.class).zip(BasicType::from_letter(letter))
        {
            self.editor.refine(result, Type::exactly(info.class));
            let value = self.editor.narrow(value, element);
            self.editor.remember(Access::new(element, Memory::FinalField(offset), offset), &[result], value);
        }
    }

    fn thread_word(&mut self, info: &MethodInfo<'_>, offset: usize, non_null: bool) -> Value {
        let ty = self.declared_type(info.class, descriptor::return_type(info.descriptor));
        self.raw_word(Op::LoadThread(offset as i32), true, Type { non_null, ..ty })
    }

    fn constant_class(&self, mirror: Value) -> Option<ClassRef> {
        self.vm.mirrored_class(self.editor.graph.as_object(mirror)?)
    }

    /// The caller of the caller-sensitive method being parsed, if that is inlined in ordinary code.
    fn caller_class(&mut self) -> Option<Value> {
        let [.., caller, sensitive] = &self.scopes[..] else { return None };
        let is_plumbing = caller.info.class_name.starts_with(b"java/lang/")
            || caller.info.class_name.starts_with(b"jdk/internal/reflect/");
        let is_plain = sensitive.info.annotations.contains(VmAnnotations::CALLER_SENSITIVE) && !is_plumbing;
        let class = caller.info.class;
        is_plain.then(|| self.object(self.vm.mirror(class)))
    }

    /// `Object.<init>` has work to do only for an object with a finalizer.
    fn finish_construction(&mut self, method: MethodRef, info: &MethodInfo<'_>, object: Value) -> Parsed<Value> {
        let flags = match self.editor.type_of(object).exact_class() {
            Some(class) => self.editor.graph.int(class.flags.bits().into()),
            None => {
                let class = self.editor.class_of(object);
                self.editor.load(
                    Access::new(BasicType::Char, Memory::Immutable, offset_of!(ClassHeader, flags) as i32),
                    &[class],
                )
            }
        };
        let is_ordinary =
            Question::of(Check::Disjoint, &[flags, self.editor.graph.int(ClassFlags::SLOW_ALLOCATION.bits().into())]);
        if self.may_guess(Reason::Receiver) {
            return self.guard(is_ordinary, Reason::Receiver).map(|()| Value::NONE);
        }
        self.choose(
            is_ordinary,
            0.99,
            |_| Ok(Value::NONE),
            |builder| builder.emit_call(Callee::Direct(method), info, &[object]),
        )
    }

    fn identity_hash(&mut self, method: MethodRef, info: &MethodInfo<'_>, object: Value) -> Parsed<Option<Value>> {
        if !self.editor.type_of(object).non_null {
            return Ok(None);
        }
        let status = self.editor.load(Access::new(BasicType::Int, Memory::Unknown, object::STATUS), &[object]);
        let hash = self.editor.binary_with(Binary::Ushr, status, object::HASH_SHIFT.into());
        let zero = self.editor.graph.int(0);
        let assign = |builder: &mut Self| builder.emit_call(Callee::Direct(method), info, &[object]);
        self.choose(Question::compare(Condition::Ne, hash, zero), 0.98, |_| Ok(hash), assign).map(Some)
    }

    fn class_intrinsic(&mut self, name: &[u8], arguments: &[Value]) -> Parsed<Option<Value>> {
        let &[mirror, other] = arguments else { return Ok(None) };
        let known = self.constant_class(mirror);
        let instance = |class, on_null| Question::of(Check::Instance(class, on_null), &[other]);
        Ok(Some(match (name, known) {
            (b"cast", Some(class)) => self.guard(instance(class, OnNull::Passes), Reason::Intrinsic).map(|()| other)?,
            (b"isInstance", Some(class)) => self.editor.boolean(instance(class, OnNull::Fails)),
            (b"isInstance", None) => {
                let (is_null, no) = (self.editor.is_null(other), self.editor.graph.int(0));
                let test = |builder: &mut Self| {
                    let classes = [builder.editor.class_of(other), builder.editor.mirrored(mirror)];
                    Ok(builder.editor.boolean(Question::of(Check::Subtype, &classes)))
                };
                self.choose(is_null, 0.05, |_| Ok(no), test)?
            }
            (b"isAssignableFrom", _) => {
                let is_null = self.editor.is_null(other);
                self.guard(is_null.negated(), Reason::Intrinsic)?;
                let classes = [self.editor.mirrored(other), self.editor.mirrored(mirror)];
                self.editor.boolean(Question::of(Check::Subtype, &classes))
            }
            _ => return Ok(None),
        }))
    }

    /// The class of an array of primitives, and its elements' type.
    fn primitive_array(&self, array: Value) -> Option<(ClassRef, BasicType)> {
        let class = self.editor.type_of(array).class?;
        Some((class, self.vm.element_type(class).filter(|element| !element.is_reference())?))
    }

    fn copy_object(&mut self, original: Value) -> Parsed<Option<Value>> {
        if let Some((class, element)) = self.primitive_array(original) {
            let (length, zero) = (self.editor.length(original), self.editor.graph.int(0));
            let copy = self.allocate_array(class, length, Reason::Intrinsic)?;
            self.move_elements(element, [original, zero], [copy, zero], length);
            return Ok(Some(copy));
        }
        let ty = self.editor.type_of(original);
        let class = ty.class.filter(|&class| !class.is(ClassFlags::ARRAY) && (ty.exact || self.vm.is_childless(class)));
        let Some((class, fields)) = class.and_then(|class| Some((class, self.vm.cloneable_fields(class)?))) else {
            return Ok(None);
        };
        let copy = self.allocate(class);
        for (offset, element) in fields {
            let value = self.editor.load(Access::new(element, Memory::Unknown, offset), &[original]);
            self.store(Access::new(element, Memory::Unknown, offset), &[copy], value);
        }
        self.editor.add(Node::new(Op::Fence(Fence::StoreStore), None, &[]));
        Ok(Some(copy))
    }

    /// `System.arraycopy`, between arrays of primitives. Each end is an array and an index.
    fn copy_range(&mut self, from: [Value; 2], to: [Value; 2], count: Value) -> Parsed<Option<Value>> {
        let Some((class, element)) = self.primitive_array(from[0]).or_else(|| self.primitive_array(to[0])) else {
            return Ok(None);
        };
        let zero = self.editor.graph.int(0);
        self.guard(Question::compare(Condition::Ge, count, zero), Reason::Intrinsic)?;
        for [array, index] in [from, to] {
            self.guard(Question::of(Check::Instance(class, OnNull::Fails), &[array]), Reason::Intrinsic)?;
            self.guard(Question::compare(Condition::Ge, index, zero), Reason::Intrinsic)?;
            let (end, length) = (self.editor.binary(Binary::Add, index, count), self.editor.length(array));
            self.guard(Question::of(Check::Below, &[length, end]).negated(), Reason::Intrinsic)?;
        }
        self.move_elements(element, from, to, count);
        Ok(Some(Value::NONE))
    }

    fn move_elements(&mut self, element: BasicType, from: [Value; 2], to: [Value; 2], count: Value) {
        let [from_offset, to_offset, size] = [from[1], to[1], count].map(|elements| {
            let wide = self.editor.unary(Unary::Reinterpret, Kind::Long, elements);
            self.editor.binary_with(Binary::Mul, wide, element.size() as i64)
        });
        let leaf = Leaf { address: move_bytes as *const () as usize, writes: true };
        self.editor.add(Node::new(Op::Leaf(leaf), None, &[from[0], from_offset, to[0], to_offset, size]));
    }
}
