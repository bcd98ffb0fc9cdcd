//! The code that all methods share: the stubs, and the interpreter.
//!
//! A stub uses only those before it. They are generated as if at address zero, and moved as a whole.

use std::ops::Range;

use rjvm_collector::{Mutator, load_slow, remember_slow};

use crate::abi::{
    ClassHeader, Fault, MachineCode, MethodHeader, REGISTER_ARGUMENTS, RuntimeEntries, RuntimeEntry, Site, SiteState,
    Stub, Stubs, frame,
};
use crate::masm::Condition::{Above, Disjoint, Equal, NotEqual, Overlapping};
use crate::masm::Size::{U8, U16, U32, Word};
use crate::masm::Width::{W32, W64};
use crate::masm::{
    ARGUMENTS, C_FIRST_ARGUMENT, C_PRESERVED, C_PRESERVED_FLOATS, CALL_TEMPS, FRAME, Fence, IntOp, METHOD,
    MacroAssembler, RESULT, SCRATCH, STACK, Supertype, THREAD, UnaryOp, overflow_slot,
};
use crate::{context_field, field, interpreter};

/// The stubs and the interpreter, ready to be placed.
pub struct SharedCode {
    pub code: MachineCode,
    offsets: Stubs,
    starts: Vec<(&'static str, usize)>,
}

impl SharedCode {
    pub fn generate(entries: &RuntimeEntries) -> Self {
        let mut generator = Generator { masm: MacroAssembler::new(&Stubs::default()), starts: Vec::new(), entries };
        generator.load_barrier();
        generator.store_barrier();
        generator.runtime_calls();
        generator.link();
        generator.watermark_return();
        generator.first_call();
        generator.redefined_method();
        generator.native_method();
        generator.continuation();
        generator.upcall();
        generator.invoke_interface();
        generator.invoke_sites();
        let start = generator.begin("interpreter");
        let (mut masm, interpreter) = interpreter::generate(generator.masm);
        masm.stubs.interpreter = start..masm.offset();
        masm.stubs.interpreter_entry = interpreter.method;
        masm.stubs.interpreter_resume = interpreter.resume;
        masm.stubs.interpreter_return = interpreter.after_call;
        let offsets = masm.stubs.clone();
        let linked = masm.finish();
        let mut bytes = vec![0; linked.size()];
        linked.copy_to(&mut bytes, 0);
        Self { code: MachineCode { bytes, relocations: Vec::new() }, offsets, starts: generator.starts }
    }

    /// The addresses of the parts, once the code is at `address`.
    pub fn stubs_at(&self, address: usize) -> Stubs {
        self.offsets.clone().moved_by(address)
    }

    /// The name and the offsets of each part, for profilers.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, Range<usize>)> {
        let ends = self.starts.iter().skip(1).map(|&(_, start)| start).chain([self.code.size()]);
        self.starts.iter().zip(ends).map(|(&(name, start), end)| (name, start..end))
    }
}

struct Generator<'e> {
    masm: MacroAssembler,
    starts: Vec<(&'static str, usize)>,
    entries: &'e RuntimeEntries,
}

fn load_arguments_from_buffer(masm: &mut MacroAssembler) {
    ARGUMENTS.into_iter().enumerate().for_each(|(slot, register)| masm.mov(register, overflow_slot(slot)));
}

/// Ends a barrier: calls `function` on the scratch register, and returns with the result there.
fn finish_in_collector(masm: &mut MacroAssembler, function: *const ()) {
    masm.preserving_registers(|masm| {
        masm.pass(&[SCRATCH.into()]);
        masm.call_c(function.addr());
        masm.mov(SCRATCH, RESULT);
    });
    masm.ret();
}

impl Generator<'_> {
    /// Starts a stub, and gives its offset.
    fn begin(&mut self, name: &'static str) -> usize {
        self.masm.emit_cold_paths();
        self.masm.align(16);
        self.starts.push((name, self.masm.offset()));
        self.masm.offset()
    }

    fn begin_helper(&mut self, stub: Stub, name: &'static str) -> &mut MacroAssembler {
        self.masm.stubs.helpers[stub as usize] = self.begin(name);
        &mut self.masm
    }

    fn load_barrier(&mut self) {
        finish_in_collector(self.begin_helper(Stub::LoadBarrier, "load barrier"), load_slow as _);
    }

    /// Tests the slot's bit in the remembered set, and calls the collector only if it is clear.
    fn store_barrier(&mut self) {
        let masm = self.begin_helper(Stub::StoreBarrier, "store barrier");
        let [bit, word, ..] = ARGUMENTS;
        let (saved_bit, saved_word) = (FRAME.at(-8), FRAME.at(-16));
        let leave = |masm: &mut MacroAssembler| {
            masm.move_all([(bit, saved_bit.into()), (word, saved_word.into())]);
            masm.leave_frame();
        };
        let is_new = masm.new_label();
        masm.enter_frame();
        masm.load_address(STACK, saved_word);
        masm.store(Word, saved_bit, bit);
        masm.store(Word, saved_word, word);
        masm.mov(bit, SCRATCH);
        masm.binary(IntOp::And, W64, bit, THREAD.at(Mutator::OFFSET_MASK_OFFSET));
        masm.binary(IntOp::ShiftRightUnsigned, W64, bit, 3);
        masm.mov(word, bit);
        masm.binary(IntOp::ShiftRightUnsigned, W64, word, 5);
        masm.binary(IntOp::ShiftLeft, W64, word, 2);
        masm.binary(IntOp::Add, W64, word, THREAD.at(Mutator::REMEMBERED_OFFSET));
        masm.load(U32, word, word.at(0));
        masm.binary(IntOp::ShiftRightUnsigned, W32, word, bit);
        masm.branch(Disjoint, U32, word, 1, is_new);
        leave(masm);
        masm.ret();
        masm.bind(is_new);
        leave(masm);
        finish_in_collector(masm, remember_slow as _);
    }

    fn runtime_calls(&mut self) {
        self.masm.stubs.call_rust = self.begin("call to the runtime");
        let masm = &mut self.masm;
        let (start, unwind, transfer) = (masm.here(), masm.new_label(), masm.new_label());
        masm.enter_frame();
        masm.store(Word, context_field!(anchor), FRAME);
        masm.call_c(METHOD);
        masm.branch(NotEqual, Word, context_field!(resume.pc), 0, transfer);
        masm.stubs.leave_runtime = masm.offset();
        masm.branch(NotEqual, Word, context_field!(pending_exception), 0, unwind);
        masm.leave_frame();
        masm.ret();

        masm.bind(unwind);
        masm.call_c(self.entries.unwind as usize);
        masm.bind(transfer);
        let [image, words, pc, ..] = ARGUMENTS;
        masm.mov(STACK, context_field!(resume.stack));
        masm.mov(image, context_field!(resume.image));
        masm.mov(words, context_field!(resume.image_size));
        masm.binary(IntOp::ShiftRightUnsigned, W64, words, 3);
        masm.mov(pc, STACK);
        // Frames keep the stack aligned, so they have an even number of words.
        masm.count_down(words, 0, |masm| {
            masm.binary(IntOp::Sub, W64, words, 1);
            for offset in [8, 0] {
                masm.store(Word, pc.at(offset).indexed(words, 3), image.at(offset).indexed(words, 3));
            }
        });
        masm.mov(FRAME, context_field!(resume.frame));
        masm.mov(RESULT, context_field!(resume.result));
        masm.mov(pc, context_field!(resume.pc));
        masm.store(Word, context_field!(resume.pc), 0);
        masm.store(Word, context_field!(resume.image_size), 0);
        masm.jump_to(pc);

        for &entry in RuntimeEntry::ALL {
            if entry == RuntimeEntry::Raise {
                masm.stubs.helpers[Stub::RaiseNullPointer as usize] = masm.offset();
                masm.pass(&[(Fault::NullPointer as u32).into()]);
            }
            masm.stubs.entries[entry as usize] = masm.offset();
            masm.mov(METHOD, self.entries.address(entry));
            masm.jump(start);
        }
    }

    fn link(&mut self) {
        let masm = self.begin_helper(Stub::Link, "link");
        let ([site, class, ..], ask) = (ARGUMENTS, masm.new_label());
        masm.branch(NotEqual, U8, field!(site, Site.state), SiteState::Guarded as i32, ask);
        masm.fence(Fence::Acquire);
        masm.load(U32, class, field!(site, Site.class));
        masm.branch(Equal, U32, class, 0, ask);
        masm.branch(NotEqual, Word, field!(class, ClassHeader.init_thread), THREAD, ask);
        masm.ret();
        masm.bind(ask);
        masm.jump_near(masm.stubs.entry(RuntimeEntry::LinkSite));
    }

    fn watermark_return(&mut self) {
        self.masm.stubs.watermark_return = self.begin("watermark return");
        let masm = &mut self.masm;
        masm.mov(METHOD, RESULT);
        masm.pass(&[FRAME.into()]);
        masm.call_c(self.entries.pass_watermark as usize);
        masm.move_all([(ARGUMENTS[0], RESULT.into()), (RESULT, METHOD.into())]);
        masm.jump_to(ARGUMENTS[0]);
    }

    fn first_call(&mut self) {
        self.masm.stubs.prepare = self.begin("first call");
        self.masm.preserving_registers(|masm| {
            masm.pass(&[METHOD.into()]);
            masm.call_c(self.entries.prepare_method as usize);
        });
        self.masm.jump_to_method();
    }

    fn redefined_method(&mut self) {
        self.masm.stubs.forward = self.begin("redefined method");
        self.masm.acquire_entry();
        self.masm.load(Word, METHOD, field!(METHOD, MethodHeader.successor));
        self.masm.jump_to_method();
    }

    fn native_method(&mut self) {
        self.masm.stubs.native = self.begin("native method");
        let masm = &mut self.masm;
        let [slots, first, _] = CALL_TEMPS;
        masm.acquire_entry();
        masm.enter_frame();
        masm.load(U16, slots, field!(METHOD, MethodHeader.argument_slots));
        masm.mov(first, REGISTER_ARGUMENTS);
        masm.move_if(Above, W64, (slots, first.into()), first, slots);
        masm.unary(UnaryOp::Negate, W64, first);
        masm.load_address(first, FRAME.at(frame::METHOD).indexed(first, 3));
        masm.mov(SCRATCH, first);
        masm.binary(IntOp::And, W64, SCRATCH, -16);
        masm.mov(STACK, SCRATCH);
        masm.store(Word, FRAME.at(frame::METHOD), METHOD);
        ARGUMENTS.into_iter().enumerate().for_each(|(slot, register)| masm.store(Word, first.at(8 * slot), register));
        masm.count_down(slots, REGISTER_ARGUMENTS as i32, |masm| {
            masm.store(Word, first.at(0).indexed(slots, 3), overflow_slot(0).indexed(slots, 3));
        });
        masm.pass(&[METHOD.into(), first.into()]);
        masm.mov(METHOD, field!(METHOD, MethodHeader.native));
        masm.call_near(masm.stubs.call_rust);
        masm.stubs.native_return = masm.offset();
        masm.leave_frame();
        masm.ret();
    }

    /// It follows the stub of native methods, so that one range holds the `pc` of both their frames.
    fn continuation(&mut self) {
        self.masm.stubs.continuation = self.begin("continuation");
        let masm = &mut self.masm;
        let [continuation, is_resumed, is_virtual_thread, ..] = ARGUMENTS;
        let first_argument = FRAME.at(frame::native_arguments(0));
        masm.enter_frame();
        masm.load_address(STACK, FRAME.at(frame::CONTINUATION_ENTRY));
        masm.store(Word, FRAME.at(frame::METHOD), METHOD);
        masm.store(Word, first_argument, continuation);
        masm.pass(&[is_resumed.into(), is_virtual_thread.into()]);
        masm.call_near(masm.stubs.entry(RuntimeEntry::EnterContinuation));
        masm.unless(Equal, Word, RESULT, 0, |masm| {
            masm.mov(METHOD, RESULT);
            masm.pass(&[first_argument.into(), 0.into()]);
            masm.call_method();
        });
        masm.stubs.continuation_return = masm.offset();
        masm.pass(&[RESULT.into()]);
        masm.call_near(masm.stubs.entry(RuntimeEntry::LeaveContinuation));
        masm.leave_frame();
        masm.ret();
        masm.stubs.native_frames = masm.stubs.native_return..masm.offset();
    }

    fn upcall(&mut self) {
        self.masm.stubs.upcall = self.begin("upcall");
        let masm = &mut self.masm;
        let saved = |index: usize| FRAME.at(frame::UPCALL_ANCHOR - 8 - 8 * index as isize);
        let preserved = || C_PRESERVED.into_iter().enumerate();
        let floats = || (C_PRESERVED.len()..).zip(C_PRESERVED_FLOATS);
        let [method, arguments, slots, ..] = ARGUMENTS;
        masm.enter_frame();
        let words = 1 + C_PRESERVED.len() + C_PRESERVED_FLOATS.len();
        masm.binary(IntOp::Sub, W64, STACK, (8 * words).next_multiple_of(16));
        preserved().for_each(|(index, register)| masm.store(Word, saved(index), register));
        floats().for_each(|(index, register)| masm.store_float(W64, saved(index), register));
        masm.mov(THREAD, C_FIRST_ARGUMENT);
        masm.store(Word, FRAME.at(frame::UPCALL_ANCHOR), context_field!(anchor));
        masm.mov(METHOD, method);
        masm.load(U16, slots, field!(METHOD, MethodHeader.argument_slots));
        masm.count_down(slots, 0, |masm| {
            masm.store(Word, overflow_slot(0).indexed(slots, 3), arguments.at(0).indexed(slots, 3));
        });
        load_arguments_from_buffer(masm);
        masm.call_method();
        masm.stubs.upcall_return = masm.offset();
        masm.store(Word, context_field!(anchor), FRAME.at(frame::UPCALL_ANCHOR));
        preserved().for_each(|(index, register)| masm.mov(register, saved(index)));
        floats().for_each(|(index, register)| masm.load_float(W64, register, saved(index)));
        masm.leave_frame();
        masm.ret();
    }

    fn invoke_interface(&mut self) {
        let select_method = self.entries.select_method as usize;
        let masm = self.begin_helper(Stub::InvokeInterface, "interface call");
        let [selected, class, interface] = CALL_TEMPS;
        let (unfilled, found) = (masm.new_label(), masm.new_label());
        masm.load_class(class, ARGUMENTS[0]);
        masm.load(U32, interface, field!(METHOD, MethodHeader.class));
        let index = field!(METHOD, MethodHeader.vtable_index);
        masm.load_from_itable(selected, class, (interface.into(), index.into()), unfilled);
        masm.bind(found);
        masm.mov(METHOD, selected);
        masm.jump_to_method();

        masm.bind(unfilled);
        masm.preserving_registers(|masm| {
            masm.pass(&[class.into(), METHOD.into()]);
            masm.call_c(select_method);
            masm.mov(SCRATCH, RESULT);
        });
        masm.mov(selected, SCRATCH);
        masm.branch(NotEqual, Word, selected, 0, found);
        masm.load_class(class, ARGUMENTS[0]);
        masm.pass(&[class.into(), METHOD.into()]);
        masm.jump_near(masm.stubs.entry(RuntimeEntry::ThrowSelectionError));
    }

    fn invoke_sites(&mut self) {
        let site = METHOD;
        let [temp, class, other] = CALL_TEMPS;
        let masm = self.begin_helper(Stub::InvokeBoundSite, "bound call");
        let bound = masm.here();
        masm.mov(other, field!(site, Site.appendix));
        masm.unless(Equal, Word, other, 0, |masm| {
            masm.enter_frame();
            masm.load_reference(temp, other.at(0));
            masm.leave_frame();
            for (slot, register) in ARGUMENTS.into_iter().enumerate() {
                masm.store(Word, overflow_slot(slot), register);
            }
            masm.load(U8, other, field!(site, Site.argument_slots));
            masm.store(Word, overflow_slot(0).indexed(other, 3), temp);
            load_arguments_from_buffer(masm);
        });
        masm.mov(METHOD, field!(site, Site.target));
        masm.jump_to_method();

        let masm = self.begin_helper(Stub::InvokeSite, "dispatched call");
        let dispatched = masm.here();
        let lacks_interface = masm.cold(move |masm| {
            masm.pass(&[(Fault::NotImplemented as u32).into(), class.into(), other.into()]);
            masm.jump_near(masm.stubs.entry(RuntimeEntry::Raise));
        });
        masm.load_class(class, ARGUMENTS[0]);
        masm.record_receiver(field!(site, Site.receivers), class);
        masm.load(U32, other, field!(site, Site.class));
        masm.unless(Equal, U32, other, 0, |masm| {
            masm.check_subtype(class, Supertype::In(other), temp, lacks_interface)
        });
        masm.load(U32, temp, field!(site, Site.offset));
        masm.branch(Equal, U32, temp, 0, bound);
        masm.unless(Overlapping, U32, temp, Site::ITABLE, |masm| {
            masm.mov(METHOD, class.at(0).indexed(temp, 0));
            masm.jump_to_method();
        });
        masm.mov(METHOD, field!(site, Site.target));
        masm.jump_to_stub(Stub::InvokeInterface);

        let masm = self.begin_helper(Stub::InvokeSpecialSite, "special call");
        masm.load(U32, other, field!(site, Site.class));
        masm.branch(NotEqual, U32, other, 0, dispatched);
        masm.mov(METHOD, field!(site, Site.target));
        masm.jump_to_method();
    }
}
