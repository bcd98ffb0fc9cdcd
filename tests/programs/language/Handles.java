import module java.base;
import java.lang.invoke.MethodHandles.Lookup;
import static java.lang.constant.ConstantDescs.*;
import static java.lang.invoke.MethodType.methodType;

/** Method handles, variable handles, dynamic constants and call sites that change under compiled code. */
public class Handles {
    static final Lookup LOOKUP = MethodHandles.lookup();
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle GUARDED = SWITCH.guardWithTest(MethodHandles.constant(int.class, 1), MethodHandles.constant(int.class, 2));
    static int bootstraps;

    static class Cell { byte tiny; char letter; float real; volatile long wide; String text; static double shared; final int fixed = 1; }
    static class Parent { String name() { return "parent"; } }
    static class Child extends Parent { @Override String name() { return "child"; } static Lookup lookup() { return MethodHandles.lookup(); } }

    static String mixed(int a, long b, double c, Object d, float e, byte f, char g, boolean h) { return "" + a + b + c + d + e + f + g + h; }

    static int add(int sum, int index) { return sum + index; }

    public static Object constant(Lookup lookup, String name, Class<?> type, Object... arguments) {
        bootstraps++;
        return switch (name) {
            case "none" -> null;
            case "fails" -> throw new IllegalStateException();
            case "wide" -> 1L << 40;
            default -> List.of(arguments).toString();
        };
    }

    public static CallSite link(Lookup lookup, String name, MethodType type) {
        bootstraps++;
        return name.equals("none") ? null : new ConstantCallSite(MethodHandles.constant(name.equals("mistyped") ? String.class : Object.class, name));
    }

    static void linked(String label, Consumer<CodeBuilder> body) throws Exception {
        bootstraps = 0;
        Show.hot(label, 3000, new Show.Loader().add("User", c -> c.withMethodBody("run", Show.Loader.sig("()Ljava/lang/Object;"),
                ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, body.andThen(CodeBuilder::areturn))).bind("User", "run"));
        Show.line(label + " bootstraps", bootstraps);
    }

    static void dynamicLinkage() throws Exception {
        DirectMethodHandleDesc constant = ofConstantBootstrap(ClassDesc.of("Handles"), "constant", CD_Object, CD_Object.arrayType());
        DirectMethodHandleDesc varargs = ofConstantBootstrap(CD_ConstantBootstraps, "invoke", CD_Object, CD_MethodHandle, CD_Object.arrayType());
        DirectMethodHandleDesc link = ofCallsiteBootstrap(ClassDesc.of("Handles"), "link", CD_CallSite);
        for (String name : List.of("none", "fails")) linked("constant " + name,
                code -> code.ldc(DynamicConstantDesc.ofNamed(constant, name, CD_Object)));
        DynamicConstantDesc<?> wide = DynamicConstantDesc.ofNamed(constant, "wide", CD_long);
        linked("constant wide", code -> code.ldc(wide).ldc(wide).ladd().invokestatic(CD_Long, "valueOf", MethodTypeDesc.of(CD_Long, CD_long)));
        linked("constant mistyped", code -> code.ldc(DynamicConstantDesc.ofNamed(constant, "wide", CD_String)));
        linked("constant nested", code -> code.ldc(DynamicConstantDesc.ofNamed(constant, "list", CD_String, wide, 1, 2f, 3.0, "s", CD_int.arrayType(),
                MTD_void, MethodHandleDesc.ofConstructor(CD_Object))));
        linked("constant by invoke", code -> code.ldc(DynamicConstantDesc.ofNamed(varargs, "_", CD_Object,
                MethodHandleDesc.ofField(DirectMethodHandleDesc.Kind.STATIC_GETTER, CD_Integer, "MAX_VALUE", CD_int))));
        linked("missing handle", code -> code.ldc(MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.STATIC, CD_String, "no", MTD_void)));
        for (String name : List.of("twice", "none", "mistyped")) {
            DynamicCallSiteDesc site = DynamicCallSiteDesc.of(link, name, MethodTypeDesc.of(CD_Object));
            linked("call site " + name, code -> code.invokedynamic(site).pop().invokedynamic(site));
        }
    }

    static void methodHandles() throws Throwable {
        MethodHandle mixed = LOOKUP.findStatic(Handles.class, "mixed",
                MethodType.fromMethodDescriptorString("(IJDLjava/lang/Object;FBCZ)Ljava/lang/String;", null));
        Show.hot("exact", 6000, () -> (String) mixed.invokeExact(1, 2L, 3.0, (Object) "o", 4f, (byte) -5, 'c', true));
        Show.hot("converting", 6000, () -> mixed.invoke((short) 1, 'a', 3L, 7, (Integer) 4, (byte) 5, (Object) 'c', Boolean.FALSE));
        Show.message("inexact", () -> { mixed.invokeExact(); });
        MethodHandle add = LOOKUP.findStatic(Handles.class, "add", methodType(int.class, int.class, int.class));
        MethodHandle loop = MethodHandles.countedLoop(MethodHandles.constant(int.class, 10), MethodHandles.zero(int.class), add);
        MethodHandle parse = MethodHandles.catchException(LOOKUP.findStatic(Integer.class, "parseInt", methodType(int.class, String.class)),
                NumberFormatException.class, MethodHandles.dropArguments(loop, 0, NumberFormatException.class));
        Show.hot("combinators", 3000, () -> (int) parse.invokeExact("12") + (int) parse.invokeExact("x"));
        MethodHandle many = MethodHandles.identity(long[].class).asCollector(long[].class, 120);
        Show.value("240 slots", () -> LongStream.of((long[]) many.invokeWithArguments(LongStream.range(0, 120).boxed().toList())).sum());
        MethodHandle virtual = LOOKUP.findVirtual(Parent.class, "name", methodType(String.class));
        MethodHandle special = Child.lookup().findSpecial(Parent.class, "name", methodType(String.class), Child.class);
        MethodHandle size = LOOKUP.findVirtual(Collection.class, "size", methodType(int.class));
        Show.hot("dispatch", () -> Show.all(virtual.invoke(new Child()), special.invoke(new Child()), size.invoke(Set.of(1)),
                size.invoke(List.of())));
        Show.value("null receiver", () -> special.invoke(null));
        Show.value("array clone", () -> LOOKUP.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {1}));
        Show.value("cracked", () -> Show.all(LOOKUP.revealDirect(size), MethodHandles.reflectAs(Method.class, virtual)));
        Show.value("no such method", () -> LOOKUP.findStatic(Handles.class, "add", methodType(void.class)));
        Show.value("static as virtual", () -> LOOKUP.findVirtual(Handles.class, "add", add.type()));
        Show.value("no access", () -> MethodHandles.publicLookup().findStatic(Handles.class, "add", add.type()));
        Show.value("reflective invokeExact", () -> MethodHandle.class.getMethod("invokeExact", Object[].class).invoke(add, (Object) new Object[0]));
    }

    static void varHandles() throws Exception {
        VarHandle tiny = LOOKUP.findVarHandle(Cell.class, "tiny", byte.class), letter = LOOKUP.findVarHandle(Cell.class, "letter", char.class);
        VarHandle real = LOOKUP.findVarHandle(Cell.class, "real", float.class), wide = LOOKUP.findVarHandle(Cell.class, "wide", long.class);
        VarHandle text = LOOKUP.findVarHandle(Cell.class, "text", String.class), element = MethodHandles.arrayElementVarHandle(Object[].class);
        VarHandle view = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
        Show.hot("atomic modes", 6000, () -> {
            Cell cell = new Cell();
            return Show.all(tiny.getAndAdd(cell, (byte) -1), letter.getAndBitwiseXor(cell, '\uffff') == (Object) '\0', cell.tiny, (int) cell.letter,
                    real.compareAndSet(cell, -0f, 1f), wide.compareAndExchange(cell, 0L, -1L), text.getAndSet(cell, "t"), cell.wide, cell.text);
        });
        Show.value("static", () -> LOOKUP.findStaticVarHandle(Cell.class, "shared", double.class).getAndAdd(1.5));
        Show.action("final", () -> LOOKUP.findVarHandle(Cell.class, "fixed", int.class).set(new Cell(), 2));
        Show.action("store check", () -> element.setRelease(new String[1], 0, 1));
        Show.hot("unaligned view", () -> (long) view.get(new byte[] {0, 1, 2, 3, 4, 5, 6, 7, 8}, 1));
        Show.value("view bounds", () -> (long) view.get(new byte[8], 1));
    }

    static long sumWhileRetargeting() throws Throwable {
        long sum = 0;
        for (int i = 0; i < 400_000; i++) {
            if (i % 100_000 == 99_999) SITE.setTarget(MethodHandles.constant(int.class, i));
            if (i == 250_000) SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
            sum += (int) CURRENT.invokeExact() + (int) GUARDED.invokeExact();
        }
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        methodHandles();
        varHandles();
        dynamicLinkage();
        Show.value("retargeted in a running loop", Handles::sumWhileRetargeting);
    }
}
