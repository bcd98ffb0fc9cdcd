//! The opcodes, with their mnemonics and lengths.

macro_rules! opcodes {
    ($($variant:ident $name:literal $length:literal,)*) => {
        /// `opcode as u8` is the byte in the code.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Opcode { $($variant),* }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$(Self::$variant),*];
            const NAMES: &[&str] = &[$($name),*];
            const LENGTHS: &[u8] = &[$($length),*];
        }
    };
}

// In the order of their numbers. A length of 0 depends on the operands.
opcodes! {
    Nop "nop" 1, AconstNull "aconst_null" 1, IconstM1 "iconst_m1" 1, Iconst0 "iconst_0" 1, Iconst1 "iconst_1" 1,
    Iconst2 "iconst_2" 1, Iconst3 "iconst_3" 1, Iconst4 "iconst_4" 1, Iconst5 "iconst_5" 1, Lconst0 "lconst_0" 1,
    Lconst1 "lconst_1" 1, Fconst0 "fconst_0" 1, Fconst1 "fconst_1" 1, Fconst2 "fconst_2" 1, Dconst0 "dconst_0" 1,
    Dconst1 "dconst_1" 1, Bipush "bipush" 2, Sipush "sipush" 3, Ldc "ldc" 2, LdcW "ldc_w" 3, Ldc2W "ldc2_w" 3,
    Iload "iload" 2, Lload "lload" 2, Fload "fload" 2, Dload "dload" 2, Aload "aload" 2, Iload0 "iload_0" 1,
    Iload1 "iload_1" 1, Iload2 "iload_2" 1, Iload3 "iload_3" 1, Lload0 "lload_0" 1, Lload1 "lload_1" 1,
    Lload2 "lload_2" 1, Lload3 "lload_3" 1, Fload0 "fload_0" 1, Fload1 "fload_1" 1, Fload2 "fload_2" 1,
    Fload3 "fload_3" 1, Dload0 "dload_0" 1, Dload1 "dload_1" 1, Dload2 "dload_2" 1, Dload3 "dload_3" 1,
    Aload0 "aload_0" 1, Aload1 "aload_1" 1, Aload2 "aload_2" 1, Aload3 "aload_3" 1, Iaload "iaload" 1,
    Laload "laload" 1, Faload "faload" 1, Daload "daload" 1, Aaload "aaload" 1, Baload "baload" 1, Caload "caload" 1,
    Saload "saload" 1, Istore "istore" 2, Lstore "lstore" 2, Fstore "fstore" 2, Dstore "dstore" 2, Astore "astore" 2,
    Istore0 "istore_0" 1, Istore1 "istore_1" 1, Istore2 "istore_2" 1, Istore3 "istore_3" 1, Lstore0 "lstore_0" 1,
    Lstore1 "lstore_1" 1, Lstore2 "lstore_2" 1, Lstore3 "lstore_3" 1, Fstore0 "fstore_0" 1, Fstore1 "fstore_1" 1,
    Fstore2 "fstore_2" 1, Fstore3 "fstore_3" 1, Dstore0 "dstore_0" 1, Dstore1 "dstore_1" 1, Dstore2 "dstore_2" 1,
    Dstore3 "dstore_3" 1, Astore0 "astore_0" 1, Astore1 "astore_1" 1, Astore2 "astore_2" 1, Astore3 "astore_3" 1,
    Iastore "iastore" 1, Lastore "lastore" 1, Fastore "fastore" 1, Dastore "dastore" 1, Aastore "aastore" 1,
    Bastore "bastore" 1, Castore "castore" 1, Sastore "sastore" 1, Pop "pop" 1, Pop2 "pop2" 1, Dup "dup" 1,
    DupX1 "dup_x1" 1, DupX2 "dup_x2" 1, Dup2 "dup2" 1, Dup2X1 "dup2_x1" 1, Dup2X2 "dup2_x2" 1, Swap "swap" 1,
    Iadd "iadd" 1, Ladd "ladd" 1, Fadd "fadd" 1, Dadd "dadd" 1, Isub "isub" 1, Lsub "lsub" 1, Fsub "fsub" 1,
    Dsub "dsub" 1, Imul "imul" 1, Lmul "lmul" 1, Fmul "fmul" 1, Dmul "dmul" 1, Idiv "idiv" 1, Ldiv "ldiv" 1,
    Fdiv "fdiv" 1, Ddiv "ddiv" 1, Irem "irem" 1, Lrem "lrem" 1, Frem "frem" 1, Drem "drem" 1, Ineg "ineg" 1,
    Lneg "lneg" 1, Fneg "fneg" 1, Dneg "dneg" 1, Ishl "ishl" 1, Lshl "lshl" 1, Ishr "ishr" 1, Lshr "lshr" 1,
    Iushr "iushr" 1, Lushr "lushr" 1, Iand "iand" 1, Land "land" 1, Ior "ior" 1, Lor "lor" 1, Ixor "ixor" 1,
    Lxor "lxor" 1, Iinc "iinc" 3, I2l "i2l" 1, I2f "i2f" 1, I2d "i2d" 1, L2i "l2i" 1, L2f "l2f" 1, L2d "l2d" 1,
    F2i "f2i" 1, F2l "f2l" 1, F2d "f2d" 1, D2i "d2i" 1, D2l "d2l" 1, D2f "d2f" 1, I2b "i2b" 1, I2c "i2c" 1,
    I2s "i2s" 1, Lcmp "lcmp" 1, Fcmpl "fcmpl" 1, Fcmpg "fcmpg" 1, Dcmpl "dcmpl" 1, Dcmpg "dcmpg" 1, Ifeq "ifeq" 3,
    Ifne "ifne" 3, Iflt "iflt" 3, Ifge "ifge" 3, Ifgt "ifgt" 3, Ifle "ifle" 3, IfIcmpeq "if_icmpeq" 3,
    IfIcmpne "if_icmpne" 3, IfIcmplt "if_icmplt" 3, IfIcmpge "if_icmpge" 3, IfIcmpgt "if_icmpgt" 3,
    IfIcmple "if_icmple" 3, IfAcmpeq "if_acmpeq" 3, IfAcmpne "if_acmpne" 3, Goto "goto" 3, Jsr "jsr" 3, Ret "ret" 2,
    Tableswitch "tableswitch" 0, Lookupswitch "lookupswitch" 0, Ireturn "ireturn" 1, Lreturn "lreturn" 1,
    Freturn "freturn" 1, Dreturn "dreturn" 1, Areturn "areturn" 1, Return "return" 1, Getstatic "getstatic" 3,
    Putstatic "putstatic" 3, Getfield "getfield" 3, Putfield "putfield" 3, Invokevirtual "invokevirtual" 3,
    Invokespecial "invokespecial" 3, Invokestatic "invokestatic" 3, Invokeinterface "invokeinterface" 5,
    Invokedynamic "invokedynamic" 5, New "new" 3, Newarray "newarray" 2, Anewarray "anewarray" 3,
    Arraylength "arraylength" 1, Athrow "athrow" 1, Checkcast "checkcast" 3, Instanceof "instanceof" 3,
    Monitorenter "monitorenter" 1, Monitorexit "monitorexit" 1, Wide "wide" 0, Multianewarray "multianewarray" 4,
    Ifnull "ifnull" 3, Ifnonnull "ifnonnull" 3, GotoW "goto_w" 5, JsrW "jsr_w" 5,
}

impl Opcode {
    #[inline]
    pub const fn from_u8(byte: u8) -> Option<Opcode> {
        if (byte as usize) < Self::ALL.len() { Some(Self::ALL[byte as usize]) } else { None }
    }

    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The instruction's bytes; `None` for the switches and `wide`.
    #[inline]
    pub const fn length(self) -> Option<u32> {
        match Self::LENGTHS[self as usize] {
            0 => None,
            length => Some(length as u32),
        }
    }
}
