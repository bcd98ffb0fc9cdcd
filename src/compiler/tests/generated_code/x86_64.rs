//! Encodings, read back by an independent disassembler.

use rjvm_compiler::abi::Stubs;
use rjvm_compiler::masm::Width::{W32, W64};
use rjvm_compiler::masm::*;
use yaxpeax_x86::amd64::InstDecoder;

const RAX: Reg = Reg(0);
const RSI: Reg = Reg(6);
const R12: Reg = Reg(12);
const R13: Reg = Reg(13);

fn disassemble(emit: impl FnOnce(&mut MacroAssembler)) -> String {
    let mut masm = MacroAssembler::new(&Stubs::default());
    emit(&mut masm);
    let code = masm.finish();
    let mut bytes = vec![0; code.size()];
    code.copy_to(&mut bytes, 0x1000);
    let (mut rest, mut lines) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let decode = |length| Some((length, InstDecoder::default().decode_slice(&rest[..length]).ok()?));
        let (length, instruction) = (1..=rest.len()).find_map(decode).expect("a valid instruction");
        lines.push(instruction.to_string());
        rest = &rest[length..];
    }
    lines.join("; ")
}

macro_rules! encodings {
    ($($name:ident: $method:ident $arguments:tt => $text:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(disassemble(|masm| masm.$method $arguments), $text);
        }
    )*};
}

encodings! {
    frame_slot: mov(RAX, FRAME.at(-8)) => "mov rax, qword [rbp - 0x8]",
    far_frame_slot: mov(R12, FRAME.at(-400)) => "mov r12, qword [rbp - 0x190]",
    base_that_needs_an_index_byte: mov(RAX, R12.at(8)) => "mov rax, qword [r12 + 0x8]",
    scaled_index: load(Size::I16, RSI, R13.at(16).indexed(R12, 1)) => "movsx esi, word [r13 + r12 * 2 + 0x10]",
    far_scaled_index: load(Size::I32, RSI, RAX.at(1024).indexed(RSI, 3)) => "movsxd rsi, dword [rax + rsi * 8 + 0x400]",
    low_byte_of_rsi: store(Size::I8, RAX.at(1), RSI) => "mov byte [rax + 0x1], sil",
    unsigned_constant: mov(RAX, 0x8000_0000u32) => "mov eax, -0x80000000",
    negative_constant: mov(RAX, -2) => "mov rax, -0x2",
    large_constant_store: store(Size::Word, RAX.at(8), 1i64 << 40) =>
        "mov r11, 0x10000000000; mov qword [rax + 0x8], r11",
    copy_to_itself: mov(RAX, RAX) => "",
    memory_operand: binary(IntOp::Add, W32, R13, FRAME.at(-40)) => "add r13d, dword [rbp - 0x28]",
    shift_distance_wraps: binary(IntOp::ShiftRight, W32, RSI, 33) => "sar esi, 0x1",
    atomic_add: fetch_add(W64, RSI.at(8), R12) => "lock xadd qword [rsi + 0x8], r12",
    exchange_in_rax: compare_exchange(W32, RAX.at(4), RSI, R12, None) =>
        "xchg rsi, rax; lock cmpxchg dword [rsi + 0x4], r12d; xchg rsi, rax",
    free_fence: fence(Fence::Release) => "",
    float_sum: float_binary(FloatOp::Add, W64, FloatReg(9), FloatReg(1)) => "addsd xmm9, xmm1",
    relocated_call: call_near(0x1105) => "call $+0x100",
}

#[test]
fn only_a_near_backward_branch_is_short() {
    let text = disassemble(|masm| {
        let (back, ahead) = (masm.here(), masm.new_label());
        masm.branch(Condition::Less, Size::Word, RAX, 0, back);
        masm.branch(Condition::Overlapping, Size::U16, RSI.at(2), 4, ahead);
        masm.ret();
        masm.bind(ahead);
    });
    assert_eq!(text, "test rax, rax; jl $-0x5; test byte [rsi + 0x2], 0x4; jnz $+0x1; ret");
}
