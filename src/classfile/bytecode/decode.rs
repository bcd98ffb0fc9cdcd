//! From bytes to [`Instruction`]s. Any bytes may be given: only the shape of one instruction is checked.

use super::{Bci, BinaryOp, CompareOp, Condition, Instruction, InvokeKind, Opcode, StackOp, Switch};
use crate::reader::{Reader, Truncated};
use crate::{BasicType, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The code ends inside the instruction, or before it.
    Truncated,
    UnknownOpcode(u8),
    /// `wide` precedes an opcode that has no wide form.
    BadWide,
    /// The operand of `newarray` is no primitive type.
    BadArrayType,
    /// A switch has fewer than no cases.
    BadSwitch,
}

impl From<Truncated> for DecodeError {
    fn from(_: Truncated) -> Self {
        DecodeError::Truncated
    }
}

/// The element types of the array instructions, in the order of their opcodes.
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};

/// What the conversions give, in the order of their opcodes. Each three start from one kind.
const CONVERSIONS: [BasicType; 15] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};

const STACK_OPS: [StackOp; 9] = {
    use StackOp::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};

const ARITHMETIC: [BinaryOp; 5] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div, BinaryOp::Rem];
const BITWISE: [BinaryOp; 6] =
    [BinaryOp::Shl, BinaryOp::Shr, BinaryOp::Ushr, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
const COMPARISONS: [CompareOp; 5] =
    [CompareOp::Long, CompareOp::FloatL, CompareOp::FloatG, CompareOp::DoubleL, CompareOp::DoubleG];
const INVOKES: [InvokeKind; 5] =
    [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static, InvokeKind::Interface, InvokeKind::Dynamic];

/// The instruction at `bci`, and the bci that follows it.
#[inline]
pub fn decode(bytecode: &[u8], bci: Bci) -> Result<(Instruction<'_>, Bci), DecodeError> {
    let mut reader = Reader::at(bytecode, bci as usize);
    let instruction = read_instruction(&mut reader, bci)?;
    Ok((instruction, (bytecode.len() - reader.rest().len()) as Bci))
}

fn read_instruction<'a>(reader: &mut Reader<'a>, bci: Bci) -> Result<Instruction<'a>, DecodeError> {
    use {Instruction as I, Opcode::*};
    let byte = reader.u8()?;
    let opcode = Opcode::from_u8(byte).ok_or(DecodeError::UnknownOpcode(byte))?;
    // The opcode's position in the family that starts at `first`.
    let from = |first: Opcode| usize::from(byte - first as u8);
    let near = |reader: &mut Reader| reader.u16().map(|offset| bci.wrapping_add_signed((offset as i16).into()));
    Ok(match opcode {
        Nop => I::Nop,
        AconstNull => I::NullConst,
        IconstM1 | Iconst0 | Iconst1 | Iconst2 | Iconst3 | Iconst4 | Iconst5 => I::IntConst(from(IconstM1) as i32 - 1),
        Lconst0 | Lconst1 => I::LongConst(from(Lconst0) as i64),
        Fconst0 | Fconst1 | Fconst2 => I::FloatConst(from(Fconst0) as f32),
        Dconst0 | Dconst1 => I::DoubleConst(from(Dconst0) as f64),
        Bipush => I::IntConst((reader.u8()? as i8).into()),
        Sipush => I::IntConst((reader.u16()? as i16).into()),
        Ldc => I::Ldc(reader.u8()?.into()),
        LdcW | Ldc2W => I::Ldc(reader.u16()?),
        Iload | Lload | Fload | Dload | Aload | Istore | Lstore | Fstore | Dstore | Astore | Ret => {
            with_local(byte, reader.u8()?.into())?
        }
        Iload0 | Iload1 | Iload2 | Iload3 | Lload0 | Lload1 | Lload2 | Lload3 | Fload0 | Fload1 | Fload2 | Fload3
        | Dload0 | Dload1 | Dload2 | Dload3 | Aload0 | Aload1 | Aload2 | Aload3 => {
            I::Load(Kind::ALL[from(Iload0) / 4], from(Iload0) as u16 % 4)
        }
        Istore0 | Istore1 | Istore2 | Istore3 | Lstore0 | Lstore1 | Lstore2 | Lstore3 | Fstore0 | Fstore1 | Fstore2
        | Fstore3 | Dstore0 | Dstore1 | Dstore2 | Dstore3 | Astore0 | Astore1 | Astore2 | Astore3 => {
            I::Store(Kind::ALL[from(Istore0) / 4], from(Istore0) as u16 % 4)
        }
        Iaload | Laload | Faload | Daload | Aaload | Baload | Caload | Saload => I::ArrayLoad(ELEMENTS[from(Iaload)]),
        Iastore | Lastore | Fastore | Dastore | Aastore | Bastore | Castore | Sastore => {
            I::ArrayStore(ELEMENTS[from(Iastore)])
        }
        Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => I::Stack(STACK_OPS[from(Pop)]),
        Iadd | Ladd | Fadd | Dadd | Isub | Lsub | Fsub | Dsub | Imul | Lmul | Fmul | Dmul | Idiv | Ldiv | Fdiv
        | Ddiv | Irem | Lrem | Frem | Drem => I::Binary(ARITHMETIC[from(Iadd) / 4], Kind::ALL[from(Iadd) % 4]),
        Ineg | Lneg | Fneg | Dneg => I::Negate(Kind::ALL[from(Ineg)]),
        Ishl | Lshl | Ishr | Lshr | Iushr | Lushr | Iand | Land | Ior | Lor | Ixor | Lxor => {
            I::Binary(BITWISE[from(Ishl) / 2], Kind::ALL[from(Ishl) % 2])
        }
        Iinc => I::Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
        I2l | I2f | I2d | L2i | L2f | L2d | F2i | F2l | F2d | D2i | D2l | D2f | I2b | I2c | I2s => {
            I::Convert(Kind::ALL[from(I2l) / 3 % 4], CONVERSIONS[from(I2l)])
        }
        Lcmp | Fcmpl | Fcmpg | Dcmpl | Dcmpg => I::Compare(COMPARISONS[from(Lcmp)]),
        Ifeq | Ifne | Iflt | Ifge | Ifgt | Ifle => I::If(Condition::ALL[from(Ifeq)], near(reader)?),
        IfIcmpeq | IfIcmpne | IfIcmplt | IfIcmpge | IfIcmpgt | IfIcmple => {
            I::IfCompare(Condition::ALL[from(IfIcmpeq)], near(reader)?)
        }
        IfAcmpeq | IfAcmpne => I::IfSame(Condition::ALL[from(IfAcmpeq)], near(reader)?),
        Ifnull | Ifnonnull => I::IfNull(Condition::ALL[from(Ifnull)], near(reader)?),
        Goto => I::Goto(near(reader)?),
        Jsr => I::Jsr(near(reader)?),
        GotoW => I::Goto(bci.wrapping_add(reader.u32()?)),
        JsrW => I::Jsr(bci.wrapping_add(reader.u32()?)),
        Tableswitch | Lookupswitch => I::Switch(read_switch(reader, bci, opcode == Tableswitch)?),
        Ireturn | Lreturn | Freturn | Dreturn | Areturn | Return => I::Return(Kind::ALL.get(from(Ireturn)).copied()),
        Getstatic => I::GetStatic(reader.u16()?),
        Putstatic => I::PutStatic(reader.u16()?),
        Getfield => I::GetField(reader.u16()?),
        Putfield => I::PutField(reader.u16()?),
        Invokevirtual | Invokespecial | Invokestatic => I::Invoke(INVOKES[from(Invokevirtual)], reader.u16()?),
        Invokeinterface | Invokedynamic => I::Invoke(INVOKES[from(Invokevirtual)], (reader.u32()? >> 16) as u16),
        New => I::New(reader.u16()?),
        Newarray => I::NewPrimitiveArray(BasicType::from_array_code(reader.u8()?).ok_or(DecodeError::BadArrayType)?),
        Anewarray => I::NewObjectArray(reader.u16()?),
        Multianewarray => I::NewMultiArray(reader.u16()?, reader.u8()?),
        Arraylength => I::ArrayLength,
        Athrow => I::Throw,
        Checkcast => I::CheckCast(reader.u16()?),
        Instanceof => I::InstanceOf(reader.u16()?),
        Monitorenter => I::MonitorEnter,
        Monitorexit => I::MonitorExit,
        Wide => match reader.u8()? {
            byte if byte == Iinc as u8 => I::Increment(reader.u16()?, reader.u16()? as i16),
            byte => with_local(byte, reader.u16()?)?,
        },
    })
}

/// An instruction whose only operand is a local.
fn with_local(opcode: u8, local: u16) -> Result<Instruction<'static>, DecodeError> {
    let kind_from = |first: Opcode| Kind::ALL.get(usize::from(opcode.wrapping_sub(first as u8))).copied();
    match (kind_from(Opcode::Iload), kind_from(Opcode::Istore)) {
        (Some(kind), _) => Ok(Instruction::Load(kind, local)),
        (_, Some(kind)) => Ok(Instruction::Store(kind, local)),
        _ if opcode == Opcode::Ret as u8 => Ok(Instruction::Ret(local)),
        _ => Err(DecodeError::BadWide),
    }
}

fn read_switch<'a>(reader: &mut Reader<'a>, bci: Bci, is_table: bool) -> Result<Switch<'a>, DecodeError> {
    reader.take(3 - bci as usize % 4)?;
    let default = bci.wrapping_add(reader.u32()?);
    let first = reader.u32()? as i32;
    let (low, word_count) = if is_table {
        let span = usize::try_from(i64::from(reader.u32()? as i32) - i64::from(first));
        (Some(first), span.map(|span| span + 1))
    } else {
        (None, usize::try_from(first).map(|pairs| 2 * pairs))
    };
    let (words, _) = reader.take(4 * word_count.map_err(|_| DecodeError::BadSwitch)?)?.as_chunks();
    Ok(Switch { default, low, bci, words })
}

/// Instructions with their bcis, up to the end of the bytes or to the first that is malformed.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    bytecode: &'a [u8],
    bci: Bci,
}

impl<'a> Instructions<'a> {
    pub fn new(bytecode: &'a [u8], start: Bci) -> Self {
        Instructions { bytecode, bci: start }
    }

    /// Where the next instruction starts.
    pub fn next_bci(&self) -> Bci {
        self.bci
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = (Bci, Instruction<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (instruction, next) = decode(self.bytecode, self.bci).ok()?;
        Some((std::mem::replace(&mut self.bci, next), instruction))
    }
}
