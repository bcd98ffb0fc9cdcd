//! The code of each intrinsic.

use rjvm_collector::Mutator;

use super::{Intrinsic, Order, Registers, leaves, offset_of};
use crate::abi::{ClassFlags, ClassHeader, KnownField, ValueType, VmView, object};
use crate::masm::Condition::{Disjoint, Equal, Greater, Less, NotEqual, Overlapping};
use crate::masm::Size::{U16, U32, Word};
use crate::masm::Width::{W32, W64};
use crate::masm::{
    Address, Fence, FloatReg, Holder, IntOp, Label, MacroAssembler, Reg, Size, Supertype, THREAD, UnaryOp, Width,
};
use crate::templates::STACK_FLOATS;
use crate::{context_field, field};

const FLOATS: [FloatReg; 3] = [FloatReg(STACK_FLOATS), FloatReg(STACK_FLOATS + 1), FloatReg(STACK_FLOATS + 2)];

fn slots_of(width: Width) -> usize {
    usize::from(width.bits() / 32)
}

impl Intrinsic {
    /// Emits the intrinsic, and tells whether it can branch to `declined`.
    pub(crate) fn expand(
        self,
        masm: &mut MacroAssembler,
        vm: &dyn VmView,
        registers: Registers,
        declined: Label,
    ) -> bool {
        let Registers { arguments, temps: [result, class, temp] } = registers;
        let [first, second, ..] = arguments;
        let class_flags = field!(class, ClassHeader.flags);
        match self {
            Self::ObjectConstructor => {
                masm.load_class(class, first);
                masm.branch(Overlapping, U16, class_flags, ClassFlags::HAS_FINALIZER, declined);
            }
            Self::HashCode => {
                masm.branch(Equal, Word, first, 0, declined);
                masm.load(U32, result, first.at(object::STATUS));
                masm.binary(IntOp::ShiftRightUnsigned, W32, result, object::HASH_SHIFT);
                masm.branch(Equal, U32, result, 0, declined);
            }
            Self::ArrayLength => {
                masm.branch(Equal, Word, first, 0, declined);
                masm.load_class(class, first);
                masm.branch(Disjoint, U16, class_flags, ClassFlags::ARRAY, declined);
                masm.load(U32, result, first.at(object::LENGTH));
            }
            Self::IsAssignableFrom => {
                let vm_class = offset_of(vm, KnownField::ClassVmClass);
                masm.branch(Equal, Word, second, 0, declined);
                masm.load(U32, class, second.at(vm_class));
                masm.load(U32, first, first.at(vm_class));
                masm.mov(result, 1);
                masm.unless(Equal, U32, class, first, |masm| test_subtype(masm, result, (class, first), temp));
            }
            Self::RefersTo => {
                masm.mov(temp, first.at(offset_of(vm, KnownField::ReferenceReferent)));
                masm.branch(Overlapping, Word, temp, THREAD.at(Mutator::BAD_MASK_OFFSET), declined);
                masm.set_if(Equal, W64, (temp, second.into()), result);
            }
            Self::ArrayCopy => leaves::array_copy(masm, declined),
            _ => {
                self.expand_total(masm, vm, registers);
                return false;
            }
        }
        true
    }

    /// Emits an intrinsic that never declines.
    fn expand_total(self, masm: &mut MacroAssembler, vm: &dyn VmView, registers: Registers) {
        let Registers { arguments, temps: [result, class, temp] } = registers;
        let [first, second, ..] = arguments;
        match self {
            Self::GetClass => {
                masm.load_class(class, first);
                masm.mov(class, field!(class, ClassHeader.mirror_slot));
                masm.load_reference(result, class.at(0));
            }
            Self::IsInstance => {
                masm.mov(result, 0);
                masm.unless(Equal, Word, second, 0, |masm| {
                    masm.load_class(class, second);
                    masm.load(U32, first, first.at(offset_of(vm, KnownField::ClassVmClass)));
                    test_subtype(masm, result, (class, first), temp);
                });
            }
            Self::CurrentThread => masm.mov(result, context_field!(current_thread)),
            Self::CurrentCarrierThread => masm.mov(result, context_field!(carrier_thread)),
            Self::ScopedValueCache => masm.mov(result, context_field!(scoped_value_cache)),
            Self::SetCurrentThread => masm.store(Word, context_field!(current_thread), second),
            Self::SetScopedValueCache => masm.store(Word, context_field!(scoped_value_cache), first),
            Self::Nothing => {}
            Self::SpinWait => masm.spin_hint(),
            Self::ReferenceGet => masm.load_reference(result, first.at(offset_of(vm, KnownField::ReferenceReferent))),
            Self::Min(width) | Self::Max(width) => {
                let (other, loses) =
                    (arguments[slots_of(width)], if self == Self::Min(width) { Greater } else { Less });
                masm.mov(result, first);
                masm.move_if(loses, width, (first, other.into()), result, other);
            }
            Self::Abs(value_type) => {
                let width = Size::of(value_type).width();
                masm.mov(result, first);
                if matches!(value_type, ValueType::Float | ValueType::Double) {
                    masm.binary(IntOp::And, width, result, i64::MAX >> (64 - width.bits()));
                } else {
                    masm.unary(UnaryOp::Negate, width, result);
                    masm.move_if(Less, width, (result, 0.into()), result, first);
                }
            }
            Self::Unary(op, width) => {
                masm.mov(result, first);
                masm.unary(op, width, result);
            }
            Self::DoubleUnary(op) => {
                masm.load_float(W64, FLOATS[0], first);
                masm.float_unary(op, W64, FLOATS[0]);
                masm.float_bits(result, FLOATS[0]);
            }
            Self::FusedMultiplyAdd(width) => {
                let operands = arguments.into_iter().step_by(slots_of(width));
                FLOATS.into_iter().zip(operands).for_each(|(float, bits)| masm.load_float(width, float, bits));
                masm.fused_multiply_add(width, FLOATS[2], FLOATS[0], FLOATS[1]);
                masm.float_bits(result, FLOATS[2]);
            }
            Self::MultiplyHigh { signed } => {
                masm.mov(result, first);
                masm.multiply_high(result, arguments[2], signed);
            }
            Self::BitCast(_) => masm.mov(result, first),
            Self::Fence(fence) => masm.fence(fence),
            _ => self.expand_access(masm, registers),
        }
    }

    /// Emits a method of `Unsafe` on an object, which may be null, and an offset.
    fn expand_access(self, masm: &mut MacroAssembler, Registers { arguments, temps: [result, temp, _] }: Registers) {
        let [_, base, offset, _, value, ..] = arguments;
        let (address, holder) = (base.at(0).indexed(offset, 0), Holder::In(base));
        match self {
            Self::Get(value_type, order) => {
                get(masm, result, address, value_type);
                if order != Order::Plain {
                    masm.fence(Fence::Acquire);
                }
            }
            Self::Put(value_type, order) => {
                if order != Order::Plain {
                    masm.fence(Fence::Release);
                }
                match value_type {
                    ValueType::Reference => masm.store_reference(holder, address, value),
                    _ => masm.store(Size::of(value_type), address, value),
                }
                if order == Order::Volatile {
                    masm.fence(Fence::Full);
                }
            }
            Self::CompareAndSet(value_type) | Self::CompareAndExchange(value_type) => {
                let (new, failed) = (arguments[4 + value_type.slots()], masm.new_label());
                let is_reference = value_type == ValueType::Reference;
                if is_reference {
                    // Heals the slot, so that equal references have equal bits.
                    masm.load_reference(temp, address);
                }
                masm.mov(result, 0);
                masm.compare_exchange(Size::of(value_type).width(), address, value, new, Some(failed));
                if is_reference {
                    masm.store_barrier(holder, address, new);
                }
                masm.mov(result, 1);
                masm.bind(failed);
                if self == Self::CompareAndExchange(value_type) {
                    masm.mov(result, value);
                }
            }
            Self::GetAndSet(ValueType::Reference) => {
                masm.load_reference(temp, address);
                masm.mov(result, value);
                masm.swap(W64, address, result);
                masm.store_barrier(holder, address, value);
            }
            Self::GetAndSet(value_type) => {
                masm.mov(result, value);
                masm.swap(Size::of(value_type).width(), address, result);
            }
            Self::GetAndAdd(value_type) => {
                masm.mov(result, value);
                masm.fetch_add(Size::of(value_type).width(), address, result);
            }
            _ => unreachable!("{self:?} is no access"),
        }
    }
}

fn get(masm: &mut MacroAssembler, result: Reg, address: Address, value_type: ValueType) {
    match value_type {
        ValueType::Reference => masm.load_reference(result, address),
        _ => masm.load(Size::of(value_type), result, address),
    }
    if value_type == ValueType::Boolean {
        masm.set_if(NotEqual, W32, (result, 0.into()), result);
    }
}

/// Sets `result` to whether `class` is a subtype of `supertype`.
fn test_subtype(masm: &mut MacroAssembler, result: Reg, (class, supertype): (Reg, Reg), temp: Reg) {
    let done = masm.new_label();
    masm.mov(result, 0);
    masm.check_subtype(class, Supertype::In(supertype), temp, done);
    masm.mov(result, 1);
    masm.bind(done);
}
