//! Array elements and lengths.

use super::stack::Value;
use super::{Place, Templates, Tier};
use crate::abi::{ClassFlags, ClassHeader, Fault, ValueType, object};
use crate::field;
use crate::masm::Condition::{BelowOrEqual, Disjoint, Equal};
use crate::masm::{Address, Holder, IntOp, Operand, Reg, Size, Supertype, Width};

/// A constant index below this becomes part of the address.
const FOLDED_INDICES: i64 = 1 << 16;

impl<'a, T: Tier<'a>> Templates<'a, T> {
    /// Pops and checks an array and an index, and gives the array and the element's address.
    fn pop_element(&mut self, element: ValueType) -> (Reg, Address) {
        let index = match self.state.stack.place(self.depth() - 1) {
            Place::Constant(0..FOLDED_INDICES) => self.pop_operand(1),
            _ => self.pop_extended(1, Size::U32).into(),
        };
        let array = self.pop_object();
        let length = array.at(object::LENGTH);
        let outside = self.fault(Fault::IndexOutOfBounds, [index, length.into()]);
        self.masm.branch(BelowOrEqual, Size::U32, length, index, outside);
        let (first, shift) = (array.at(object::ELEMENTS), Size::of(element).shift());
        match index {
            Operand::Reg(index) => (array, first.indexed(index, shift)),
            Operand::Constant(index) => (array, first.plus((index as i32) << shift)),
            Operand::Memory(_) => unreachable!("the index was loaded"),
        }
    }

    pub(super) fn array_load(&mut self, element: ValueType) {
        let (_, address) = self.pop_element(element);
        self.push_from(address, element);
    }

    pub(super) fn array_store(&mut self, element: ValueType) {
        let value = match (element, self.state.stack.place(self.depth() - 1)) {
            (ValueType::Byte, place) if !matches!(place, Place::Constant(0 | 1)) => Value::Bits(self.pop(1).into()),
            _ => self.pop_for_storing(element),
        };
        let (array, address) = self.pop_element(element);
        match (element, value) {
            (ValueType::Reference, Value::Bits(Operand::Reg(value))) => self.check_store(array, value),
            (ValueType::Byte, Value::Bits(Operand::Reg(value))) => {
                let class = self.temp();
                self.masm.load_class(class, array);
                let flags = field!(class, ClassHeader.flags);
                self.masm.unless(Disjoint, Size::U16, flags, ClassFlags::BOOLEAN_ARRAY, |masm| {
                    masm.binary(IntOp::And, Width::W32, value, 1)
                });
            }
            _ => {}
        }
        self.store_into(Holder::In(array), address, element, value);
    }

    /// Throws unless the array can hold the value.
    fn check_store(&mut self, array: Reg, value: Reg) {
        let (class, element_class, temp, done) = (self.temp(), self.temp(), self.temp(), self.masm.new_label());
        let is_null = self.noting_null(temp, done);
        self.masm.branch(Equal, Size::Word, value, 0, is_null);
        self.load_profiled_class(class, value, temp);
        self.masm.load_class(element_class, array);
        self.masm.load(Size::U32, element_class, field!(element_class, ClassHeader.element_class));
        let failed = self.fault(Fault::ArrayStore, [class.into(), Operand::Constant(0)]);
        self.masm.check_subtype(class, Supertype::In(element_class), temp, failed);
        self.masm.bind(done);
    }

    pub(super) fn array_length(&mut self) {
        let array = self.pop_object();
        self.masm.load(Size::U32, array, array.at(object::LENGTH));
        self.push(Place::Reg(array), 1);
    }
}
