//! Fields, statics and constants.

use super::stack::Value;
use super::{Linkage, Place, Templates, Tier};
use crate::abi::{Link, Site, ValueType};
use crate::field;
use crate::masm::{Address, Condition, Fence, Holder, IntOp, Operand, Size, Width};

impl<'a, T: Tier<'a>> Templates<'a, T> {
    /// Pushes the value in a field or an element.
    pub(super) fn push_from(&mut self, address: Address, value_type: ValueType) {
        let size = Size::of(value_type);
        let place = if matches!(value_type, ValueType::Float | ValueType::Double) {
            let value = self.float_temp();
            self.masm.load_float(size.width(), value, address);
            Place::Float(value)
        } else {
            let value = self.temp();
            match value_type {
                ValueType::Reference => self.masm.load_reference(value, address),
                _ => self.masm.load(size, value, address),
            }
            Place::Reg(value)
        };
        self.push(place, value_type.slots());
    }

    /// Pops a value for [`store_into`](Self::store_into).
    pub(super) fn pop_for_storing(&mut self, value_type: ValueType) -> Value {
        let place = self.state.stack.place(self.depth() - value_type.slots());
        match (value_type, place) {
            (ValueType::Reference, Place::Constant(0)) | (ValueType::Boolean, Place::Constant(0 | 1)) => {
                self.pop_value(1)
            }
            (ValueType::Reference, _) => Value::Bits(self.pop(1).into()),
            (ValueType::Boolean, _) => {
                let value = self.pop(1);
                self.masm.binary(IntOp::And, Width::W32, value, 1);
                Value::Bits(value.into())
            }
            _ => self.pop_value(value_type.slots()),
        }
    }

    pub(super) fn store_into(&mut self, holder: Holder, address: Address, value_type: ValueType, value: Value) {
        match (value_type, value) {
            (ValueType::Reference, Value::Bits(Operand::Reg(value))) => {
                self.masm.store_reference(holder, address, value)
            }
            _ => self.store_value(Size::of(value_type), address, value),
        }
    }

    /// The field's holder and address. Pops the object, unless the field is static.
    fn pop_field(&mut self, linkage: Linkage, is_static: bool) -> (Holder, Address) {
        if let Linkage::Known(Link::Field { offset, .. }) = linkage {
            let object = self.pop_object();
            return (Holder::In(object), object.at(offset));
        }
        let location = self.temp();
        match linkage {
            Linkage::Known(Link::Static { address, .. }) => self.masm.mov(location, address),
            Linkage::Known(link) => unreachable!("a field is linked as {link:?}"),
            Linkage::At(site) if is_static => self.masm.mov(location, field!(site, Site.target)),
            Linkage::At(site) => {
                self.masm.load(Size::U32, location, field!(site, Site.offset));
                let object = self.pop_object();
                return (Holder::In(object), object.at(0).indexed(location, 0));
            }
        }
        (Holder::Old, location.at(0))
    }

    fn fence_if_volatile(&mut self, linkage: Linkage, fence: Fence) {
        match linkage {
            _ if fence.is_free() => {}
            Linkage::Known(Link::Field { is_volatile: true, .. } | Link::Static { is_volatile: true, .. }) => {
                self.masm.fence(fence);
            }
            Linkage::Known(_) => {}
            Linkage::At(site) => {
                self.masm
                    .unless(Condition::Equal, Size::U8, field!(site, Site.is_volatile), 0, |masm| masm.fence(fence));
            }
        }
    }

    pub(super) fn get_field(&mut self, is_static: bool) {
        let linkage = self.link();
        let (_, address) = self.pop_field(linkage, is_static);
        self.push_from(address, T::value_type(self));
        self.fence_if_volatile(linkage, Fence::Acquire);
    }

    pub(super) fn put_field(&mut self, is_static: bool) {
        let (linkage, value_type) = (self.link(), T::value_type(self));
        let value = self.pop_for_storing(value_type);
        let (holder, address) = self.pop_field(linkage, is_static);
        self.fence_if_volatile(linkage, Fence::Release);
        self.store_into(holder, address, value_type, value);
        self.fence_if_volatile(linkage, Fence::Full);
    }

    pub(super) fn load_constant(&mut self) {
        let value_type = T::value_type(self);
        let bits = match self.link() {
            Linkage::Known(Link::Constant(bits)) => Place::Constant(bits as i64),
            Linkage::Known(link) => unreachable!("a constant is linked as {link:?}"),
            Linkage::At(site) => {
                self.masm.mov(site, field!(site, Site.target));
                Place::Reg(site)
            }
        };
        self.push(bits, value_type.slots());
        if value_type == ValueType::Reference {
            let slot = self.pop(1);
            self.push_from(slot.at(0), value_type);
        }
    }
}
