//! `invokeBasic` and `linkTo*`: each finds a method and jumps to it, leaving no frame.

use super::{Linker, offset_of};
use crate::abi::{ClassFlags, ClassHeader, KnownField, MethodHeader, Stub, VTABLE_OFFSET, VmView};
use crate::field;
use crate::masm::Condition::{Disjoint, NotEqual};
use crate::masm::Size::{U16, U32, Word};
use crate::masm::{ARGUMENTS, CALL_TEMPS, METHOD, MacroAssembler, argument};

impl Linker {
    /// Emits the rest of an entry that has entered a frame.
    pub(super) fn emit(self, masm: &mut MacroAssembler, vm: &dyn VmView, argument_slots: usize) {
        let ([member, class, index], receiver) = (CALL_TEMPS, ARGUMENTS[0]);
        if self == Self::InvokeBasic {
            masm.load_reference(class, receiver.at(offset_of(vm, KnownField::MethodHandleForm)));
            masm.load_reference(member, class.at(offset_of(vm, KnownField::LambdaFormVmEntry)));
        } else {
            masm.mov(member, argument(argument_slots - 1));
        }
        masm.leave_frame();
        masm.mov(METHOD, member.at(offset_of(vm, KnownField::MemberNameVmTarget)));
        if matches!(self, Self::ToSpecial | Self::ToVirtual) {
            masm.unless(NotEqual, Word, receiver, 0, |masm| masm.jump_to_stub(Stub::RaiseNullPointer));
        }
        if self == Self::ToVirtual {
            masm.load(U32, class, field!(METHOD, MethodHeader.class));
            let flags = field!(class, ClassHeader.flags);
            masm.unless(Disjoint, U16, flags, ClassFlags::INTERFACE, |masm| masm.jump_to_stub(Stub::InvokeInterface));
            masm.load_class(class, receiver);
            masm.load(U32, index, field!(METHOD, MethodHeader.vtable_index));
            masm.mov(METHOD, class.at(VTABLE_OFFSET).indexed(index, 3));
        }
        masm.jump_to_method();
    }
}
