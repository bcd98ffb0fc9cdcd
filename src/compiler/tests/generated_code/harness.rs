//! Runs a sequence with chosen values in the registers.

use memmap2::{Mmap, MmapMut};
use rjvm_compiler::abi::{Stubs, ThreadPrefix};
use rjvm_compiler::masm::*;

/// The value of each register, by its number.
pub type Registers = [u64; 32];

/// Distinct values with every byte in use.
pub fn noise() -> Registers {
    std::array::from_fn(|number| 0x9e37_79b9_7f4a_7c15u64.wrapping_mul(number as u64 + 1))
}

/// Zeroed memory in the shape of a thread.
pub struct FakeThread(Vec<u64>);

impl FakeThread {
    pub fn new() -> Self {
        Self(vec![0; size_of::<ThreadPrefix>() / 8])
    }

    pub fn word(&mut self, field: Address) -> &mut u64 {
        &mut self.0[field.offset as usize / 8]
    }
}

pub struct Sequence(Mmap);

impl Sequence {
    /// `emit` is given a label, and [`run`](Self::run) tells whether it branched there.
    pub fn new(emit: impl FnOnce(&mut MacroAssembler, Label)) -> Self {
        let mut masm = MacroAssembler::new(&Stubs::default());
        let (branched, end) = (masm.new_label(), masm.new_label());
        let (values, outcome) = (FRAME.at(-8), FRAME.at(-16));
        let saved = || C_PRESERVED.into_iter().zip((3..).map(|slot| FRAME.at(-8 * slot)));
        let cells = || ALLOCATABLE.map(|register| (register, SCRATCH.at(8 * usize::from(register.0))));
        masm.enter_frame();
        masm.load_address(STACK, FRAME.at(-256));
        saved().for_each(|(register, address)| masm.store(Size::Word, address, register));
        masm.mov(THREAD, C_FIRST_ARGUMENT);
        masm.store(Size::Word, values, ARGUMENTS[0]);
        masm.store(Size::Word, outcome, 0);
        masm.mov(SCRATCH, values);
        cells().into_iter().for_each(|(register, cell)| masm.mov(register, cell));
        emit(&mut masm, branched);
        masm.jump(end);
        masm.bind(branched);
        masm.store(Size::Word, outcome, 1);
        masm.bind(end);
        masm.mov(SCRATCH, values);
        cells().into_iter().for_each(|(register, cell)| masm.store(Size::Word, cell, register));
        saved().for_each(|(register, address)| masm.mov(register, address));
        masm.mov(RESULT, outcome);
        masm.leave_frame();
        masm.ret();
        let code = masm.finish();
        let mut memory = MmapMut::map_anon(code.size()).unwrap();
        let address = memory.as_ptr().addr();
        code.copy_to(&mut memory, address);
        Self(memory.make_exec().unwrap())
    }

    /// Runs with `inputs` over [`noise`], and gives the registers afterwards and whether the sequence branched.
    pub fn run_on(&self, thread: &mut FakeThread, inputs: &[(Reg, u64)]) -> (Registers, bool) {
        let mut registers = with(noise(), inputs);
        // SAFETY: `new` made a C function of this type, and each test gives its sequence valid addresses.
        let branched = unsafe {
            let function: extern "C" fn(*mut u64, &mut Registers) -> u64 = std::mem::transmute(self.0.as_ptr());
            function(thread.0.as_mut_ptr(), &mut registers)
        };
        (registers, branched != 0)
    }

    pub fn run(&self, inputs: &[(Reg, u64)]) -> (Registers, bool) {
        self.run_on(&mut FakeThread::new(), inputs)
    }

    /// Checks that running with `inputs` changes the registers in `outputs`, and no other.
    #[track_caller]
    pub fn expect(&self, inputs: &[(Reg, u64)], outputs: &[(Reg, u64)]) {
        assert_eq!(self.run(inputs).0, with(with(noise(), inputs), outputs), "{inputs:x?} should give {outputs:x?}");
    }
}

fn with(mut registers: Registers, values: &[(Reg, u64)]) -> Registers {
    values.iter().for_each(|&(register, value)| registers[usize::from(register.0)] = value);
    registers
}
