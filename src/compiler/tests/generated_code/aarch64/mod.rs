//! Encodings, read back by an independent disassembler: every form of every instruction that the macro assembler has.

mod objdump;
mod ordering;

use rjvm_compiler::abi::Stubs;
use rjvm_compiler::masm::Condition::*;
use rjvm_compiler::masm::Width::{W32, W64};
use rjvm_compiler::masm::*;

use self::objdump::expect;

const A: Reg = Reg(1);
const B: Reg = Reg(20);
const C: Reg = Reg(27);
const F: FloatReg = FloatReg(2);
const G: FloatReg = FloatReg(17);
const H: FloatReg = FloatReg(30);

/// Checks both widths. In `instructions`, `R` stands for the letter of a general register, and `F` for that of a float.
#[track_caller]
fn expect_sized(emit: impl Fn(&mut MacroAssembler, Width), instructions: &str) {
    for (width, general, float) in [(W32, "w", "s"), (W64, "x", "d")] {
        expect(|masm| emit(masm, width), &instructions.replace('R', general).replace('F', float));
    }
}

#[test]
fn loads_and_stores() {
    type Access = fn(&mut MacroAssembler, Address);
    let accesses: [(Access, u8, &str); 15] = [
        (|masm, at| masm.load(Size::I8, A, at), 0, "ldrsb w1"),
        (|masm, at| masm.load(Size::U8, A, at), 0, "ldrb w1"),
        (|masm, at| masm.load(Size::I16, A, at), 1, "ldrsh w1"),
        (|masm, at| masm.load(Size::U16, A, at), 1, "ldrh w1"),
        (|masm, at| masm.load(Size::I32, A, at), 2, "ldrsw x1"),
        (|masm, at| masm.load(Size::U32, A, at), 2, "ldr w1"),
        (|masm, at| masm.load(Size::Word, A, at), 3, "ldr x1"),
        (|masm, at| masm.store(Size::I8, at, A), 0, "strb w1"),
        (|masm, at| masm.store(Size::U16, at, A), 1, "strh w1"),
        (|masm, at| masm.store(Size::U32, at, 0), 2, "str wzr"),
        (|masm, at| masm.store(Size::Word, at, A), 3, "str x1"),
        (|masm, at| masm.load_float(W32, G, at), 2, "ldr s17"),
        (|masm, at| masm.load_float(W64, G, at), 3, "ldr d17"),
        (|masm, at| masm.store_float(W32, at, G), 2, "str s17"),
        (|masm, at| masm.store_float(W64, at, G), 3, "str d17"),
    ];
    for (access, shift, text) in accesses {
        let addresses = [STACK.at(4095 << shift), B.at(-256), B.at(0).indexed(C, 0), B.at(0).indexed(C, shift)];
        let (unscaled, scale) = (text.replacen('r', "ur", 1), format!(", lsl {shift}").replace(", lsl 0", ""));
        expect(
            |masm| addresses.into_iter().for_each(|address| access(masm, address)),
            &format!(
                "{text}, [sp, {}]; {unscaled}, [x20, -256]; {text}, [x20, x27]; {text}, [x20, x27{scale}]",
                4095 << shift
            ),
        );
    }
}

#[test]
fn addresses_that_no_access_holds() {
    expect(|masm| masm.mov(A, B.at(16).indexed(C, 3)), "add x16, x20, x27, lsl 3; ldr x1, [x16, 16]");
    expect(|masm| masm.mov(A, FRAME.at(-264)), "sub x16, x29, 0x108; ldr x1, [x16]");
    expect(|masm| masm.mov(A, B.at(0x8008)), "mov w16, 0x8008; add x16, x20, x16, uxtx; ldr x1, [x16]");
    expect(
        |masm| masm.load_address(A, B.at(0x5000).indexed(A, 1)),
        "add x16, x20, 0x5, lsl 12; add x1, x16, x1, lsl 1",
    );
}

#[test]
fn the_stack_pointer_is_written_once() {
    expect(|masm| masm.mov(STACK, B.at(8)), "ldr x17, [x20, 8]; mov sp, x17");
    expect(|masm| masm.store(Size::Word, B.at(8), STACK), "mov x17, sp; str x17, [x20, 8]");
    expect(|masm| masm.load_address(STACK, FRAME.at(0).indexed(B, 3)), "add sp, x29, x20, lsl 3");
    expect(|masm| masm.load_address(STACK, FRAME.at(-0x1010)), "mov x16, 0xffffffffffffeff0; add sp, x29, x16");
    expect(
        |masm| masm.binary(IntOp::Sub, W64, STACK, 0x1010),
        "mov x18, sp; mov w17, 0x1010; sub x18, x18, x17; mov sp, x18",
    );
}

#[test]
fn moves_and_constants() {
    let sizes = [Size::I8, Size::U8, Size::I16, Size::U16, Size::I32, Size::U32, Size::Word];
    expect(
        |masm| sizes.into_iter().for_each(|size| masm.load(size, A, B)),
        "sxtb w1, w20; uxtb w1, w20; sxth w1, w20; uxth w1, w20; sxtw x1, w20; mov w1, w20; mov x1, x20",
    );
    expect(|masm| masm.mov(A, 0x1234_5678), "mov w1, 0x5678; movk w1, 0x1234, lsl 16");
    expect(|masm| masm.mov(A, 0xffff_fffe_u32), "mov w1, 0xfffffffe");
    expect(|masm| masm.mov(A, 0x12_0034_0000_i64), "mov x1, 0x340000; movk x1, 0x12, lsl 32");
    expect(|masm| masm.mov(A, -1), "mov x1, 0xffffffffffffffff");
    expect(|masm| masm.mov(A, 0x0f0f_0f0f_0f0f_0f0f_i64), "mov x1, 0xf0f0f0f0f0f0f0f");
}

#[test]
fn integer_arithmetic() {
    use IntOp::*;
    let all = [Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightUnsigned];
    let names = ["add", "sub", "mul", "and", "orr", "eor", "lsl", "asr", "lsr"];
    let with = |operand: Operand| {
        move |masm: &mut MacroAssembler, width| {
            all.into_iter().for_each(|op| masm.binary_into(op, width, A, B, operand))
        }
    };
    expect_sized(with(C.into()), &names.map(|name| format!("{name} R1, R20, R27")).join("; "));
    expect_sized(
        with(6.into()),
        "add R1, R20, 0x6; sub R1, R20, 0x6; mov w17, 0x6; mul R1, R20, R17; and R1, R20, 0x6; orr R1, R20, 0x6; \
         eor R1, R20, 0x6; lsl R1, R20, 6; asr R1, R20, 6; lsr R1, R20, 6",
    );
    expect_sized(|masm, width| masm.binary(Add, width, A, -0x3000), "sub R1, R1, 0x3, lsl 12");
    expect_sized(|masm, width| masm.divide(width, A, B, false), "sdiv R1, R1, R20");
    expect_sized(|masm, width| masm.divide(width, A, B, true), "sdiv R17, R1, R20; msub R1, R17, R20, R1");
    expect(
        |masm| [true, false].into_iter().for_each(|signed| masm.multiply_high(A, B, signed)),
        "smulh x1, x1, x20; umulh x1, x1, x20",
    );

    use UnaryOp::*;
    expect_sized(
        |masm, width| {
            [Negate, ReverseBytes, TrailingZeros, CountOnes].into_iter().for_each(|op| masm.unary(op, width, A))
        },
        "neg R1, R1; rev R1, R1; rbit R1, R1; clz R1, R1; \
         fmov F31, R1; cnt v31.8b, v31.8b; addv b31, v31.8b; fmov x1, d31",
    );
}

#[test]
fn counters() {
    expect(|masm| masm.count(0x80), "mov w16, 0x80; ldr w18, [x16]; add w18, w18, 0x1; str w18, [x16]");
    expect(
        |masm| looping(masm, |masm, start| masm.count_down_to_zero(B.at(4), start)),
        "ldr w17, [x20, 4]; subs w17, w17, 0x1; str w17, [x20, 4]; b.lt 0x0",
    );
}

/// Gives `emit` a label at the start.
fn looping(masm: &mut MacroAssembler, emit: impl FnOnce(&mut MacroAssembler, Label)) {
    let start = masm.here();
    emit(masm, start);
}

#[test]
fn comparisons() {
    let cases: [(Condition, Operand, &str); 14] = [
        (Equal, 0.into(), "cbz R1, 0x0"),
        (NotEqual, 0.into(), "cbnz R1, 0x0"),
        (Equal, B.into(), "cmp R1, R20; b.eq 0x0"),
        (NotEqual, 4095.into(), "cmp R1, 0xfff; b.ne 0x0"),
        (Less, (-1).into(), "cmn R1, 0x1; b.lt 0x0"),
        (GreaterOrEqual, 4096.into(), "cmp R1, 0x1, lsl 12; b.ge 0x0"),
        (Greater, 4097.into(), "mov w17, 0x1001; cmp R1, R17; b.gt 0x0"),
        (LessOrEqual, B.at(8).into(), "ldr R17, [x20, 8]; cmp R1, R17; b.le 0x0"),
        (Below, B.into(), "cmp R1, R20; b.cc 0x0"),
        (AboveOrEqual, B.into(), "cmp R1, R20; b.cs 0x0"),
        (Above, B.into(), "cmp R1, R20; b.hi 0x0"),
        (BelowOrEqual, B.into(), "cmp R1, R20; b.ls 0x0"),
        (Disjoint, 6.into(), "tst R1, 0x6; b.eq 0x0"),
        (Overlapping, B.into(), "tst R1, R20; b.ne 0x0"),
    ];
    for (condition, right, text) in cases {
        expect_sized(
            |masm, width| looping(masm, |masm, start| masm.branch(condition, width.size(), A, right, start)),
            text,
        );
    }
    expect(
        |masm| looping(masm, |masm, start| masm.branch(Below, Size::Word, STACK, B, start)),
        "cmp sp, x20; b.cc 0x0",
    );
    expect_sized(|masm, width| masm.move_if(Less, width, (A, B.into()), C, B), "cmp R1, R20; csel x27, x20, x27, lt");
    expect_sized(|masm, width| masm.set_if(Above, width, (A, B.into()), C), "cmp R1, R20; cset w27, hi");
}

#[test]
fn floating_point() {
    use FloatOp::*;
    use FloatUnaryOp::*;
    expect_sized(
        |masm, width| [Add, Sub, Mul, Div].into_iter().for_each(|op| masm.float_binary_into(op, width, F, G, H)),
        "fadd F2, F17, F30; fsub F2, F17, F30; fmul F2, F17, F30; fdiv F2, F17, F30",
    );
    expect_sized(
        |masm, width| {
            [Negate, SquareRoot, Floor, Ceiling, RoundToEven].into_iter().for_each(|op| masm.float_unary(op, width, G))
        },
        "fneg F17, F17; fsqrt F17, F17; frintm F17, F17; frintp F17, F17; frintn F17, F17",
    );
    expect_sized(|masm, width| masm.fused_multiply_add(width, F, G, H), "fmadd F2, F17, F30, F2");
    expect_sized(|masm, width| masm.load_float(width, G, 0), "fmov F17, Rzr");
    expect(|masm| masm.move_float(F, H), "fmov d2, d30");
    for (other, float, general) in [(W32, "s", "w"), (W64, "d", "x")] {
        expect_sized(|masm, width| masm.int_to_float((width, F), (other, B)), &format!("scvtf F2, {general}20"));
        expect_sized(|masm, width| masm.float_to_int((width, B), (other, F)), &format!("fcvtzs R20, {float}2"));
    }
    expect(
        |masm| [W32, W64].into_iter().for_each(|width| masm.float_unary(Resize, width, F)),
        "fcvt s2, d2; fcvt d2, s2",
    );
    for (condition, on_nan, branches) in [
        (Equal, true, "b.eq 0x0; b.vs 0x0"),
        (NotEqual, false, "b.mi 0x0; b.gt 0x0"),
        (GreaterOrEqual, true, "b.pl 0x0"),
    ] {
        expect_sized(
            |masm, width| looping(masm, |masm, start| masm.branch_float(condition, width, (F, G), on_nan, start)),
            &format!("fcmp F2, F17; {branches}"),
        );
    }
}

#[test]
fn calls_and_frames() {
    expect(MacroAssembler::enter_frame, "stp x29, x30, [sp, -16]!; mov x29, sp");
    expect(MacroAssembler::leave_frame, "mov sp, x29; ldp x29, x30, [sp], 16");
    expect(MacroAssembler::ret, "ret");
    expect(MacroAssembler::trap, "udf 0");
    expect(MacroAssembler::spin_hint, "isb");
    expect(|masm| masm.call_c(RESULT), "mov x16, x0; mov x0, x28; blr x16");
    expect(|masm| masm.jump_to(B.at(8)), "ldr x16, [x20, 8]; br x16");
    expect(|masm| looping(masm, MacroAssembler::jump), "b 0x0");
    expect(
        |masm| {
            let [table, after] = [masm.new_label(), masm.new_label()];
            masm.jump_through_table(table, A);
            masm.jump_table(table, [after]);
            masm.bind(after);
        },
        "adr x16, 0x10; ldrsw x1, [x16, x1, lsl 2]; add x16, x16, x1; br x16; udf 4",
    );
}

#[test]
fn a_barrier_saves_what_c_does_not() {
    let general =
        [(0, 1), (2, 3), (4, 5), (6, 7), (8, 9), (10, 11), (12, 13), (14, 16)].map(|(a, b)| format!("x{a}, x{b}"));
    let floats = (0..8).chain(16..32).step_by(2).map(|first| format!("d{first}, d{}", first + 1));
    let places = general.into_iter().chain(floats).zip((0..).step_by(16));
    let saves: String =
        places.map(|(pair, offset)| format!("stp {pair}, [sp, {offset}]; ").replace(", 0]", "]")).collect();
    let (enter, leave) =
        ("stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, 0x140", "mov sp, x29; ldp x29, x30, [sp], 16");
    expect(
        |masm| masm.preserving_registers(|_| {}),
        &format!("{enter}; {saves}{}{leave}", saves.replace("stp", "ldp")),
    );
}

#[test]
fn only_a_call_beyond_128_mib_goes_through_its_veneer() {
    expect(
        |masm| {
            masm.call_near(1 << 27);
            masm.jump_near(1 << 27);
        },
        "bl 0x8; b 0x8000000; mov w16, 0x8000000; br x16",
    );
}

#[test]
fn code_that_a_branch_cannot_span_is_refused() {
    for (length, fits) in [((1 << 20) - 4, true), (1 << 20, false)] {
        let mut masm = MacroAssembler::new(&Stubs::default());
        masm.unless(Equal, Size::Word, A, 0, |masm| masm.raw().ops.resize(length, 0));
        assert_eq!(masm.try_finish().is_some(), fits);
    }
}
