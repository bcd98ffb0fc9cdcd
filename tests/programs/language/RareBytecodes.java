import module java.base;
import static java.lang.constant.ConstantDescs.*;

/** Valid bytecode that javac seldom or never emits: wide forms, stack shuffles, subroutines, odd switches and control flow. */
public class RareBytecodes {
    static final int STATIC = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    static final ClassDesc SELF = ClassDesc.of("Rare");

    static void run(String label, int version, String descriptor, Consumer<CodeBuilder> body, int... inputs) throws Exception {
        Show.Loader loader = new Show.Loader().add("Rare", c -> c.withVersion(version, version == 45 ? 3 : 0)
                .withField("z", CD_boolean, STATIC).withField("b", CD_byte, STATIC).withField("c", CD_char, STATIC)
                .withMethodBody("asBoolean", Show.Loader.sig("(I)Z"), STATIC, code -> code.iload(0).ireturn())
                .withMethodBody("asByte", Show.Loader.sig("(I)B"), STATIC, code -> code.iload(0).ireturn())
                .withMethodBody("asChar", Show.Loader.sig("(I)C"), STATIC, code -> code.iload(0).ireturn())
                .withMethodBody("run", Show.Loader.sig(descriptor), STATIC, body));
        for (int input : inputs) Show.hot(label + " " + input, 8000, loader.bind("Rare", "run", input));
    }

    static void run(String label, Consumer<CodeBuilder> body, int... inputs) throws Exception { run(label, 69, "(I)I", body, inputs); }

    /** Pushes values of these kinds, shuffles them, and reads the resulting stack as decimal digits, top first. */
    static void shuffle(Opcode opcode, String before, String after) throws Exception {
        run(opcode + " " + before, code -> {
            for (int i = 0; i < before.length(); i++) {
                code.iload(0).loadConstant(i).iadd();
                if (before.charAt(i) == 'J') code.i2l();
                if (before.charAt(i) == 'D') code.i2d();
            }
            code.with(StackInstruction.of(opcode)).iconst_0().istore(1);
            for (int i = after.length() - 1; i >= 0; i--) {
                if (after.charAt(i) == 'J') code.l2i();
                if (after.charAt(i) == 'D') code.d2i();
                code.iload(1).bipush(10).imul().iadd().istore(1);
            }
            code.iload(1).ireturn();
        }, 1);
    }

    static void switchOn(String label, boolean table, int padding, int... keys) throws Exception {
        run(label, code -> {
            for (int i = 0; i < padding; i++) code.nop();
            Label otherwise = code.newLabel();
            List<SwitchCase> cases = IntStream.of(keys).mapToObj(key -> SwitchCase.of(key, code.newLabel())).toList();
            code.iload(0);
            if (table) code.tableswitch(keys[0], keys[keys.length - 1], otherwise, cases);
            else code.lookupswitch(otherwise, cases);
            for (int i = 0; i < keys.length; i++) code.labelBinding(cases.get(i).target()).loadConstant(i).ireturn();
            code.labelBinding(otherwise).iconst_m1().ireturn();
        }, Integer.MIN_VALUE, 0, Integer.MAX_VALUE);
    }

    static void subroutines(CodeBuilder code) {
        Label outer = code.newLabel(), inner = code.newLabel(), leave = code.newLabel();
        code.with(DiscontinuedInstruction.JsrInstruction.of(outer)).ldc("kept").astore(2)
                .with(DiscontinuedInstruction.JsrInstruction.of(Opcode.JSR_W, outer))
                .iload(0).aload(2).invokevirtual(CD_String, "length", Show.Loader.sig("()I")).iadd().ireturn();
        code.labelBinding(outer).astore(300).iinc(0, 10).with(DiscontinuedInstruction.JsrInstruction.of(inner))
                .with(DiscontinuedInstruction.RetInstruction.of(300));
        code.labelBinding(inner).astore(1).iload(0).iflt(leave).sipush(500).newarray(TypeKind.LONG).pop().iinc(0, 100)
                .with(DiscontinuedInstruction.RetInstruction.of(1));
        code.labelBinding(leave).iconst_m1().ireturn();
    }

    public static void main(String[] args) throws Exception {
        shuffle(Opcode.DUP_X1, "II", "III");
        shuffle(Opcode.DUP_X2, "III", "IIII");
        shuffle(Opcode.DUP_X2, "JI", "IJI");
        shuffle(Opcode.DUP2_X1, "III", "IIIII");
        shuffle(Opcode.DUP2_X1, "ID", "DID");
        shuffle(Opcode.DUP2_X2, "IIII", "IIIIII");
        shuffle(Opcode.DUP2_X2, "IIJ", "JIIJ");
        shuffle(Opcode.DUP2_X2, "DII", "IIDII");
        shuffle(Opcode.DUP2_X2, "JD", "DJD");
        shuffle(Opcode.POP2, "JII", "J");
        shuffle(Opcode.SWAP, "JII", "JII");
        run("wide", code -> code.iload(0).istore(256).iinc(256, -32768).iinc(0, 128).iload(256).i2l().lstore(1000)
                .lload(1000).l2d().dstore(1001).dload(1001).d2i().iload(0).iadd().ireturn(), 5);
        run("long jumps", code -> {
            Label far = code.newLabel(), back = code.newLabel();
            code.goto_w(far).labelBinding(back).iload(0).ireturn();
            Label filler = code.newBoundLabel();
            for (int i = 0; i < 40_000; i++) code.nop();
            code.labelBinding(far).iload(0).iflt(filler).iinc(0, 1).goto_w(back);
        }, 1);
        for (int version : new int[] {45, 49}) run("subroutines v" + version, version, "(I)I", RareBytecodes::subroutines, 1, -50);
        switchOn("table at top", true, 0, Integer.MAX_VALUE - 1, Integer.MAX_VALUE);
        switchOn("table at bottom", true, 1, Integer.MIN_VALUE, Integer.MIN_VALUE + 1);
        switchOn("lookup extremes", false, 2, Integer.MIN_VALUE, -1, 0, Integer.MAX_VALUE);
        switchOn("lookup empty", false, 3);
        run("returns narrow", code -> code.iload(0).invokestatic(SELF, "asBoolean", Show.Loader.sig("(I)Z"))
                .iload(0).invokestatic(SELF, "asByte", Show.Loader.sig("(I)B")).iadd()
                .iload(0).invokestatic(SELF, "asChar", Show.Loader.sig("(I)C")).iadd().ireturn(), 2, 0x12383);
        run("field stores narrow", code -> code.iload(0).dup().dup().putstatic(SELF, "z", CD_boolean).putstatic(SELF, "b", CD_byte)
                .putstatic(SELF, "c", CD_char).getstatic(SELF, "z", CD_boolean).getstatic(SELF, "b", CD_byte).iadd()
                .getstatic(SELF, "c", CD_char).iadd().ireturn(), 2, 0x12383);
        run("boolean array store narrows", code -> code.iconst_1().newarray(TypeKind.BOOLEAN).dup().iconst_0().iload(0).bastore()
                .iconst_0().baload().ireturn(), 2, 3);
        run("loop with two entries", code -> {
            Label first = code.newLabel(), second = code.newLabel();
            code.iload(0).iconst_1().iand().ifeq(second).labelBinding(first).iinc(0, 3);
            code.labelBinding(second).iinc(0, 4).iload(0).bipush(60).if_icmplt(first).iload(0).ireturn();
        }, 0, 1);
        run("loop under a live stack", code -> {
            code.ldc("below").iload(0).i2l();
            Label loop = code.newBoundLabel();
            code.lconst_1().ladd().iinc(0, -1).iload(0).ifgt(loop).l2i().swap()
                    .invokevirtual(CD_String, "length", Show.Loader.sig("()I")).iadd().ireturn();
        }, 40);
        run("handler that covers itself", code -> {
            Label handler = code.newLabel(), end = code.newLabel();
            code.aconst_null().labelBinding(handler).pop().iinc(0, 1).bipush(10).iload(0).idiv().labelBinding(end).ireturn()
                    .exceptionCatchAll(handler, end, handler);
        }, -1, 1);
        run("uninitialized object in a local", code -> {
            Label skip = code.newLabel();
            code.new_(CD_String).astore(1).iload(0).ifeq(skip).nop().labelBinding(skip).aload(1).ldc("abc")
                    .invokespecial(CD_String, "<init>", Show.Loader.sig("(Ljava/lang/String;)V"))
                    .aload(1).invokevirtual(CD_String, "length", Show.Loader.sig("()I")).ireturn();
        }, 1);
        run("monitors released out of order", code -> code.ldc("a").monitorenter().ldc("b").monitorenter().ldc("a").monitorexit()
                .ldc("b").invokestatic(ClassDesc.of("java.lang.Thread"), "holdsLock", Show.Loader.sig("(Ljava/lang/Object;)Z"))
                .ldc("b").monitorexit().ireturn(), 0);
        run("exit without enter", code -> code.ldc("a").monitorexit().iconst_0().ireturn(), 0);
        run("athrow null", code -> code.aconst_null().athrow(), 0);
        run("partial multianewarray", 69, "(I)Ljava/lang/Object;", code -> code.iconst_2().iload(0)
                .multianewarray(CD_int.arrayType(4), 2).areturn(), 1, -1);
    }
}
