import static java.lang.constant.ConstantDescs.*;

import module java.base;

/**
 * Random methods that keep their operand stacks deep, as javac's never do, while they shuffle them, overwrite locals that
 * are on them, call, allocate, lock and branch. That makes a compiler spill, and take slow paths with live registers.
 */
public class OperandStacks {
    private static final int METHODS = 40, STEPS = 160, DEEPEST = 28, LOCALS_PER_KIND = 3;
    private static final ClassDesc SELF = ClassDesc.of("OperandStacks"), CELL = SELF.nested("Cell");
    private static final List<TypeKind> KINDS =
        List.of(TypeKind.INT, TypeKind.LONG, TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.REFERENCE);

    public static final class Cell {
        public int number;
        public volatile long wide;
        public Cell next = this;

        public Cell(int number) { this.number = number; }

        public int number() { return number; }
    }

    public static Cell shared;
    public static long checksum;

    public static void take(int value) { checksum = checksum * 31 + value; }
    public static void take(long value) { take(Long.hashCode(value)); }
    public static void take(float value) { take(Float.hashCode(value)); }
    public static void take(double value) { take(Double.hashCode(value)); }
    public static void take(Cell cell) { take(cell.number + cell.wide + cell.next.number); }

    /** Has more arguments than there are registers for. */
    public static double many(long a, double b, Cell c, int d, float e, long f, Cell g, double h) {
        return a - b + c.number - d + e - f + g.number - h;
    }

    private static final class Generator {
        private final Random random;
        private final CodeBuilder code;
        private final ArrayList<TypeKind> stack = new ArrayList<>();

        Generator(long seed, CodeBuilder code) {
            this.random = new Random(seed);
            this.code = code;
        }

        private <T> T any(List<T> items) { return items.get(random.nextInt(items.size())); }

        private static ClassDesc type(TypeKind kind) { return kind == TypeKind.REFERENCE ? CELL : kind.upperBound(); }

        private static int local(TypeKind kind, int index) { return 2 * (KINDS.indexOf(kind) * LOCALS_PER_KIND + index); }

        private int anyLocal(TypeKind kind) { return local(kind, random.nextInt(LOCALS_PER_KIND)); }

        private void constant(TypeKind kind) {
            long bits = random.nextLong() >> random.nextInt(64);
            switch (kind) {
                case INT -> code.loadConstant((int) bits);
                case LONG -> code.loadConstant(bits);
                case FLOAT -> code.loadConstant(bits / 7f);
                case DOUBLE -> code.loadConstant(bits / 7d);
                default -> code.new_(CELL).dup().loadConstant((int) bits)
                    .invokespecial(CELL, INIT_NAME, MethodTypeDesc.of(CD_void, CD_int));
            }
        }

        /** Pushes a value that the model of the stack is not told of. */
        private void operand(TypeKind kind) {
            if (random.nextInt(3) == 0) constant(kind);
            else code.loadLocal(kind, anyLocal(kind));
        }

        private void drain() {
            code.invokestatic(SELF, "take", MethodTypeDesc.of(CD_void, type(stack.removeLast())));
        }

        void method() {
            for (TypeKind kind : KINDS) {
                for (int index = 0; index < LOCALS_PER_KIND; index++) {
                    constant(kind);
                    code.storeLocal(kind, local(kind, index));
                }
            }
            for (int step = 0; step < STEPS; step++) step();
            while (!stack.isEmpty()) drain();
            code.return_();
        }

        private void step() {
            if (stack.size() < 2 || stack.size() < DEEPEST && random.nextInt(3) == 0) {
                stack.add(any(KINDS));
                operand(stack.getLast());
                return;
            }
            switch (random.nextInt(stack.size() > DEEPEST ? 2 : 14)) {
                case 0 -> drain();
                case 1 -> code.storeLocal(stack.getLast(), anyLocal(stack.removeLast()));
                case 2 -> code.iinc(anyLocal(TypeKind.INT), random.nextInt(600) - 300);
                case 3 -> duplicateUnder();
                case 4 -> branch();
                default -> stack.add(transform(stack.removeLast()));
            }
        }

        private void duplicateUnder() {
            TypeKind top = stack.getLast(), under = stack.get(stack.size() - 2);
            switch (top.slotSize() * 10 + under.slotSize()) {
                case 11 -> code.dup_x1();
                case 12 -> code.dup_x2();
                case 21 -> code.dup2_x1();
                default -> code.dup2_x2();
            }
            stack.add(stack.size() - 2, top);
        }

        private void branch() {
            Opcode compare = any(List.of(Opcode.LCMP, Opcode.FCMPL, Opcode.FCMPG, Opcode.DCMPL, Opcode.DCMPG));
            OperatorInstruction instruction = OperatorInstruction.of(compare);
            operand(instruction.typeKind());
            operand(instruction.typeKind());
            Label skip = code.with(instruction).newLabel();
            code.branch(any(List.of(Opcode.IFEQ, Opcode.IFNE, Opcode.IFLT, Opcode.IFGE, Opcode.IFGT, Opcode.IFLE)), skip);
            code.iinc(anyLocal(TypeKind.INT), 1).labelBinding(skip);
        }

        /** Replaces the top of the stack, and gives the kind of the result. */
        private TypeKind transform(TypeKind kind) {
            if (kind == TypeKind.REFERENCE) return useCell();
            boolean isIntegral = kind == TypeKind.INT || kind == TypeKind.LONG;
            String letter = kind.name().substring(0, 1);
            switch (random.nextInt(6)) {
                case 0 -> {
                    TypeKind to = any(KINDS.subList(0, 4));
                    code.conversion(kind, to);
                    return to;
                }
                case 1 -> {
                    operand(kind);
                    code.invokestatic(ClassDesc.of("java.lang.Math"), "max", MethodTypeDesc.of(type(kind), type(kind), type(kind)));
                }
                case 2 -> {
                    if (!isIntegral) break;
                    operand(TypeKind.INT);
                    code.with(OperatorInstruction.of(Opcode.valueOf(letter + any(List.of("SHL", "SHR", "USHR")))));
                }
                case 3 -> {
                    List<TypeKind> rest = List.of(TypeKind.DOUBLE, TypeKind.REFERENCE, TypeKind.INT, TypeKind.FLOAT,
                        TypeKind.LONG, TypeKind.REFERENCE, TypeKind.DOUBLE);
                    code.conversion(kind, TypeKind.LONG);
                    rest.forEach(this::operand);
                    code.invokestatic(SELF, "many", MethodTypeDesc.of(CD_double, rest.stream().map(Generator::type).toList())
                        .insertParameterTypes(0, CD_long));
                    return TypeKind.DOUBLE;
                }
                default -> {
                    operand(kind);
                    if (isIntegral) code.iconst_1().conversion(TypeKind.INT, kind).with(OperatorInstruction.of(Opcode.valueOf(letter + "OR")));
                    code.with(OperatorInstruction.of(Opcode.valueOf(letter + any(List.of("ADD", "SUB", "MUL", "DIV", "REM")))));
                }
            }
            return kind;
        }

        private TypeKind useCell() {
            switch (random.nextInt(7)) {
                case 0 -> {
                    code.invokevirtual(CELL, "number", MethodTypeDesc.of(CD_int));
                    return TypeKind.INT;
                }
                case 1 -> {
                    code.dup();
                    operand(TypeKind.LONG);
                    code.putfield(CELL, "wide", CD_long);
                }
                case 2 -> {
                    code.dup();
                    operand(TypeKind.REFERENCE);
                    code.putfield(CELL, "next", CELL);
                }
                case 3 -> code.getfield(CELL, "next", CELL).checkcast(CELL);
                case 4 -> code.getstatic(SELF, "shared", CELL).swap().putstatic(SELF, "shared", CELL);
                case 5 -> code.dup().monitorenter().dup().monitorexit();
                // Some of the arrays are too long to be allocated inline.
                default -> code.loadConstant(random.nextInt(40) == 0 ? 20_000 : 2).anewarray(CELL)
                    .dup_x1().swap().iconst_1().swap().aastore().iconst_1().aaload();
            }
            return TypeKind.REFERENCE;
        }
    }

    /** Allocates on an ever deeper stack, which must not cost a compiler time or memory in the square of the depth. */
    private static void tower(CodeBuilder code) {
        for (int level = 0; level < 12_000; level++) code.iconst_2().newarray(TypeKind.INT).arraylength();
        for (int level = 1; level < 12_000; level++) code.iadd();
        code.ireturn();
    }

    public static void main(String[] arguments) throws Throwable {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Generated"), builder -> {
            builder.withMethodBody("tower", MethodTypeDesc.of(CD_int), ClassFile.ACC_STATIC, OperandStacks::tower);
            for (int index = 0; index < METHODS; index++) {
                long seed = index;
                builder.withMethodBody("run" + index, MTD_void, ClassFile.ACC_STATIC, code -> new Generator(seed, code).method());
            }
        });
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        Class<?> generated = lookup.defineClass(bytes);
        Show.line("tower", lookup.findStatic(generated, "tower", MethodType.methodType(int.class)).invoke());
        for (int index = 0; index < METHODS; index++) {
            MethodHandle method = lookup.findStatic(generated, "run" + index, MethodType.methodType(void.class));
            Set<Long> checksums = new LinkedHashSet<>();
            for (int round = 0; round < 250; round++) {
                shared = new Cell(index);
                checksum = 0;
                method.invokeExact();
                checksums.add(checksum);
            }
            Show.line("method " + index, checksums);
        }
    }
}
