//! The intrinsics that all compiled tiers share, as nodes.
//!
//! An intrinsic covers the common case and guards against the rest. Once a guard has failed, the site calls
//! the method as written.

use std::mem::offset_of;

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind, VmAnnotations, descriptor};
use rjvm_compiler::abi::{ClassFlags, KnownField, ThreadPrefix, ValueType, object};
use rjvm_compiler::masm::{self, FloatUnaryOp, UnaryOp};
use rjvm_compiler::{Intrinsic, Order};

use super::{Builder, Parsed};
use crate::code::Reason;
use crate::ir::{Access, Atomic, Binary, Check, Fence, Memory, Node, OnNull, Op, Type, Unary, Value};
use crate::simplify::Question;
use crate::vm::{Callee, MethodInfo, MethodRef};

/// A call that may not need to be made.
#[derive(Clone, Copy)]
pub struct Call<'c> {
    pub method: MethodRef,
    pub info: &'c MethodInfo<'c>,
    pub arguments: &'c [Value],
}

impl Call<'_> {
    pub fn result_kind(self) -> Option<Kind> {
        descriptor::return_basic_type(self.info.descriptor).kind()
    }
}

/// The one node that an intrinsic is, taking the method's arguments.
fn operation(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        Intrinsic::Min(_) => Op::Binary(Binary::Min),
        Intrinsic::Max(_) => Op::Binary(Binary::Max),
        Intrinsic::MultiplyHigh { signed } => {
            Op::Binary(if signed { Binary::MulHigh } else { Binary::UnsignedMulHigh })
        }
        Intrinsic::FusedMultiplyAdd(_) => Op::FusedMultiplyAdd,
        _ => Op::Unary(match intrinsic {
            Intrinsic::Abs(_) => Unary::Abs,
            Intrinsic::BitCast(_) => Unary::Reinterpret,
            Intrinsic::Unary(UnaryOp::CountOnes, _) => Unary::BitCount,
            Intrinsic::Unary(UnaryOp::LeadingZeros, _) => Unary::LeadingZeros,
            Intrinsic::Unary(UnaryOp::TrailingZeros, _) => Unary::TrailingZeros,
            Intrinsic::Unary(UnaryOp::ReverseBytes, _) => Unary::ReverseBytes,
            Intrinsic::DoubleUnary(FloatUnaryOp::SquareRoot) => Unary::Sqrt,
            Intrinsic::DoubleUnary(FloatUnaryOp::Floor) => Unary::Floor,
            Intrinsic::DoubleUnary(FloatUnaryOp::Ceiling) => Unary::Ceil,
            Intrinsic::DoubleUnary(FloatUnaryOp::RoundToEven) => Unary::Rint,
            _ => return None,
        }),
    })
}

impl Builder<'_> {
    /// Builds a call in place and yields its result, or yields `None` having added nothing of effect.
    pub(super) fn intrinsic(&mut self, call: Call<'_>) -> Parsed<Option<Value>> {
        let info = call.info;
        let is_jdk =
            info.annotations.contains(VmAnnotations::INTRINSIC_CANDIDATE) || info.class_name.starts_with(b"java/");
        if !is_jdk || self.has_failed(Reason::Intrinsic) {
            return Ok(None);
        }
        match Intrinsic::find(info.class_name, info.name, info.descriptor) {
            Some(intrinsic) => self.expand(intrinsic, call),
            None => self.library_call(call),
        }
    }

    fn expand(&mut self, intrinsic: Intrinsic, call: Call<'_>) -> Parsed<Option<Value>> {
        use Intrinsic::*;
        if let Some(op) = operation(intrinsic) {
            return Ok(Some(self.editor.add(Node::new(op, call.result_kind(), call.arguments))));
        }
        Ok(Some(match (intrinsic, call.arguments) {
            (ObjectConstructor, &[object]) => self.finish_construction(call, object)?,
            (GetClass, &[object]) => {
                let class = self.editor.class_of(object);
                self.editor.mirror(class)
            }
            (HashCode, &[object]) if self.editor.type_of(object).non_null => self.identity_hash(call, object)?,
            (ArrayLength, &[array]) => {
                let is_null = self.editor.is_null(array);
                self.guard(is_null.negated(), Reason::Intrinsic)?;
                let class = self.editor.class_of(array);
                let is_no_array = self.lacks_flag(class, ClassFlags::ARRAY);
                self.guard(is_no_array.negated(), Reason::Intrinsic)?;
                // A field's load, since nothing ties an array's length to the test of its class.
                self.editor.load(Access::new(BasicType::Int, Memory::Unknown, object::LENGTH), &[array])
            }
            (ArrayCopy, _) => return self.copy_range(call),
            (IsInstance, &[mirror, object]) => self.is_instance(mirror, object)?,
            (IsAssignableFrom, &[mirror, other]) => {
                let is_null = self.editor.is_null(other);
                self.guard(is_null.negated(), Reason::Intrinsic)?;
                let classes = [self.editor.mirrored(other), self.editor.mirrored(mirror)];
                self.editor.boolean(Question::of(Check::Subtype, &classes))
            }
            (CurrentThread, _) => self.thread_word(call, offset_of!(ThreadPrefix, context.current_thread), true),
            (CurrentCarrierThread, _) => self.thread_word(call, offset_of!(ThreadPrefix, context.carrier_thread), true),
            (ScopedValueCache, _) => {
                self.thread_word(call, offset_of!(ThreadPrefix, context.scoped_value_cache), false)
            }
            (ReferenceGet, reference) => {
                let Some(offset) = self.vm.field_offset(KnownField::ReferenceReferent) else { return Ok(None) };
                self.editor.load(Access::new(BasicType::Reference, Memory::Unknown, offset), reference)
            }
            (Nothing, _) => Value::NONE,
            (RefersTo, &[reference, object]) => {
                let Some(offset) = self.vm.field_offset(KnownField::ReferenceReferent) else { return Ok(None) };
                // Without the barrier, only a match is to be believed.
                let bits = self.editor.load(Access::new(BasicType::Long, Memory::Unknown, offset), &[reference]);
                let (matches, yes) = (Question::of(Check::Equal, &[bits, object]), self.editor.graph.int(1));
                self.choose(matches, 0.9, |_| Ok(yes), |builder| builder.make_call(call))?
            }
            (SpinWait, _) => self.fence(self::Fence::Spin),
            (Fence(masm::Fence::Full), _) => self.fence(self::Fence::Full),
            (Fence(masm::Fence::StoreStore), _) => self.fence(self::Fence::StoreStore),
            (Fence(_), _) => self.fence(self::Fence::AcquireRelease),
            (Get(element, order), _) => self.raw_load(call, element, order),
            (Put(element, order), _) => {
                if order == Order::Ordered {
                    self.fence(self::Fence::AcquireRelease);
                }
                self.raw_access(call, element, |access| {
                    Op::Store(Access { ordered: order == Order::Volatile, ..access })
                });
                Value::NONE
            }
            (CompareAndSet(element), _) => {
                self.raw_access(call, element, |access| Op::Atomic(Atomic::CompareAndSet, access))
            }
            (CompareAndExchange(element), _) => {
                self.raw_access(call, element, |access| Op::Atomic(Atomic::CompareAndExchange, access))
            }
            (GetAndSet(element), _) => self.raw_access(call, element, |access| Op::Atomic(Atomic::Swap, access)),
            (GetAndAdd(element), _) => self.raw_access(call, element, |access| Op::Atomic(Atomic::Add, access)),
            _ => return Ok(None),
        }))
    }

    pub(super) fn fence(&mut self, fence: Fence) -> Value {
        self.editor.add(Node::new(Op::Fence(fence), None, &[]));
        Value::NONE
    }

    /// Builds `usual` if the answer is yes, and otherwise makes the call after all.
    pub(super) fn unless_declined(
        &mut self,
        question: Question,
        call: Call<'_>,
        usual: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        if self.may_guess(Reason::Declined) {
            return self.guard(question, Reason::Declined).and_then(|()| usual(self));
        }
        self.choose(question, 0.98, usual, |builder| builder.make_call(call))
    }

    fn make_call(&mut self, call: Call<'_>) -> Parsed<Value> {
        self.emit_call(Callee::Direct(call.method), call.info, call.arguments)
    }

    fn thread_word(&mut self, call: Call<'_>, offset: usize, non_null: bool) -> Value {
        let ty = self.declared_type(call.info.class, descriptor::return_type(call.info.descriptor));
        self.raw_word(Op::LoadThread(offset as i32), true, Type { non_null, ..ty })
    }

    /// `Object.<init>` has work to do only for an object with a finalizer.
    fn finish_construction(&mut self, call: Call<'_>, object: Value) -> Parsed<Value> {
        let class = self.editor.class_of(object);
        let has_none = self.lacks_flag(class, ClassFlags::HAS_FINALIZER);
        self.unless_declined(has_none, call, |_| Ok(Value::NONE))
    }

    fn identity_hash(&mut self, call: Call<'_>, object: Value) -> Parsed<Value> {
        let status = self.editor.load(Access::new(BasicType::Int, Memory::Unknown, object::STATUS), &[object]);
        let (hash, zero) =
            (self.editor.binary_with(Binary::Ushr, status, object::HASH_SHIFT.into()), self.editor.graph.int(0));
        self.choose(Question::compare(Condition::Ne, hash, zero), 0.98, |_| Ok(hash), |builder| builder.make_call(call))
    }

    fn is_instance(&mut self, mirror: Value, object: Value) -> Parsed<Value> {
        if let Some(class) = self.constant_class(mirror) {
            return Ok(self.editor.boolean(Question::of(Check::Instance(class, OnNull::Fails), &[object])));
        }
        let (is_null, no) = (self.editor.is_null(object), self.editor.graph.int(0));
        let test = |builder: &mut Self| {
            let classes = [builder.editor.class_of(object), builder.editor.mirrored(mirror)];
            Ok(builder.editor.boolean(Question::of(Check::Subtype, &classes)))
        };
        self.choose(is_null, 0.05, |_| Ok(no), test)
    }

    /// An accessor of `Unsafe`, whose arguments are itself, an object or null, an offset, then the operands.
    fn raw_access(&mut self, call: Call<'_>, element: ValueType, op: impl FnOnce(Access) -> Op) -> Value {
        let (&[_, base, offset], operands) = call.arguments.split_first_chunk().expect("an accessor has an address");
        let graph = &self.editor.graph;
        let (index, constant) = graph.bits(offset).map_or_else(
            || (Some(graph.base_and_offset(offset).0), graph.base_and_offset(offset).1),
            |bits| (None, bits),
        );
        let (index, displacement) = i32::try_from(constant).map_or((Some(offset), 0), |small| (index, small));
        // A boolean in memory may be any byte.
        let element = BasicType::from(if element == ValueType::Boolean { ValueType::Byte } else { element });
        let memory = match self.editor.type_of(base).class {
            _ if graph.bits(base).is_some() => Memory::Native,
            Some(class) if class.is(ClassFlags::ARRAY) => Memory::AnyElement,
            _ => Memory::Unknown,
        };
        let access = Access { scale: index.is_some().into(), ..Access::new(element, memory, displacement) };
        let inputs: Vec<Value> = [base].into_iter().chain(index).chain(operands.iter().copied()).collect();
        self.editor.add(Node::new(op(access), call.result_kind(), &inputs))
    }

    fn raw_load(&mut self, call: Call<'_>, element: ValueType, order: Order) -> Value {
        let value =
            self.raw_access(call, element, |access| Op::Load(Access { ordered: order != Order::Plain, ..access }));
        let zero = self.editor.graph.int(0);
        if element == ValueType::Boolean {
            self.editor.boolean(Question::compare(Condition::Ne, value, zero))
        } else {
            value
        }
    }
}
