//! Loads, stores and atomic operations, with their barriers.

use rjvm_classfile::Kind;
use rjvm_compiler::masm::{self, Address, Condition, Holder, Size, Width};

use super::needs::FIRST_FLOAT;
use super::{Emitter, float};
use crate::allocate::{Location, Placed};
use crate::code::NULL_PAGE;
use crate::ir::{Access, Atomic, Barrier, Check, Fence, Graph, OnNull, Op, Value};

/// Whether `guard` checks for null, and `access` would fault on a null before it changed anything.
pub fn faults_if_null(graph: &Graph, guard: Value, access: Value) -> bool {
    let (guard, access) = (&graph[guard], &graph[access]);
    let is_null_check = matches!(guard.op, Op::Guard(test, _) if test == Check::Equal.fails())
        && graph.kind(guard.inputs[0]) == Kind::Reference
        && graph.bits(guard.inputs[1]).is_some();
    let object = match (access.op, access.op.test().map(|test| test.check)) {
        (Op::Load(at) | Op::Store(at), _) if at.scale == 0 && (0..NULL_PAGE as i32).contains(&at.offset) => {
            access.inputs[0]
        }
        (Op::ArrayLength | Op::ClassOf, _) => access.inputs[0],
        (Op::Guard(..) | Op::Branch(_), Some(Check::Exact(_) | Check::Instance(_, OnNull::Impossible))) => {
            access.inputs[0]
        }
        (Op::Guard(..), Some(Check::InBounds)) => access.inputs[1],
        _ => return false,
    };
    is_null_check && guard.inputs[0] == object
}

fn address(access: Access, placed: &Placed) -> Address {
    let address = placed.general(0).at(access.offset);
    if access.scale == 0 { address } else { address.indexed(placed.general(1), access.scale.ilog2() as u8) }
}

fn holder(access: Access, placed: &Placed) -> Holder {
    if access.barrier == Barrier::FixedSlot { Holder::Old } else { Holder::In(placed.general(0)) }
}

impl Emitter<'_> {
    pub(super) fn load(&mut self, access: Access, placed: &Placed) {
        let (address, kind) = (address(access, placed), self.graph.kind(placed.value));
        match access.barrier {
            Barrier::None if kind.is_floating() => {
                self.masm.load_float(Width::of(kind), placed.float_result(), address)
            }
            Barrier::None => self.masm.load(Size::of(access.element.into()), placed.result(), address),
            _ => self.masm.load_reference(placed.result(), address),
        }
        if access.ordered {
            self.masm.fence(masm::Fence::Acquire);
        }
    }

    pub(super) fn store(&mut self, access: Access, placed: &Placed) {
        let (address, position) = (address(access, placed), access.arity());
        if access.ordered {
            self.masm.fence(masm::Fence::Release);
        }
        match (access.barrier, placed.inputs[position]) {
            (_, Location::Register(value @ FIRST_FLOAT..)) => {
                self.masm.store_float(Size::of(access.element.into()).width(), address, float(value))
            }
            (Barrier::None, _) => self.masm.store(Size::of(access.element.into()), address, placed.operand(position)),
            _ => self.masm.store_reference(holder(access, placed), address, placed.general(position)),
        }
        if access.ordered {
            self.masm.fence(masm::Fence::Full);
        }
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, access: Access, placed: &Placed) {
        let (address, result, first) = (address(access, placed), placed.result(), placed.general(access.arity()));
        let (kind, stored) = (self.input_kind(placed, access.arity()), placed.general(placed.inputs.len() - 1));
        // Once healed, the slot holds only good references until the next safepoint.
        if kind == Kind::Reference {
            self.masm.load_reference(result, address);
        }
        self.masm.mov(result, first);
        match atomic {
            Atomic::Add => self.masm.fetch_add(Width::of(kind), address, result),
            Atomic::Swap => self.masm.swap(Width::of(kind), address, result),
            _ => self.masm.compare_exchange(Width::of(kind), address, result, stored, None),
        }
        if kind == Kind::Reference {
            self.masm.store_barrier(holder(access, placed), address, stored);
        }
        if atomic == Atomic::CompareAndSet {
            self.masm.set_if(Condition::Equal, Width::of(kind), (result, first.into()), result);
        }
    }

    pub(super) fn fence(&mut self, fence: Fence) {
        match fence {
            Fence::StoreStore => self.masm.fence(masm::Fence::StoreStore),
            Fence::AcquireRelease => {
                [masm::Fence::Acquire, masm::Fence::Release].into_iter().for_each(|fence| self.masm.fence(fence))
            }
            Fence::Full => self.masm.fence(masm::Fence::Full),
            Fence::Spin => self.masm.spin_hint(),
        }
    }
}
