// flags: -Xmx64m
import module java.base;

/** JNI from a user's library: calling convention, name mangling, calls, fields, arrays, strings, references and attached threads. */
@SuppressWarnings("restricted")
public class NativeInterface {
    static double shared = 1.5;
    private final long wide = Long.parseLong("7");
    byte tiny = -3;
    String text;

    static class Parent { String name() { return "parent"; } }
    static class Child extends Parent { @Override String name() { return "child"; } }
    static class Nested_Type { static native int caf\u00e9_2(); }

    static native String spill(boolean z, byte b, char c, short s, int i, long j, float f1, double d1, String text, float f2, double d2,
            float f3, double d3, float f4, double d4, float f5, double d5, byte last);
    static native int overloaded(int value);
    static native int overloaded(String[] values);
    static native byte narrowByte(int value);
    static native char narrowChar(int value);
    static native float registered(float value);
    static native void missing();
    static native int version();
    static native String calls(Parent target);
    static native Object construct(Class<?> type, boolean runConstructor);
    native void fields();
    static native String releaseModes(int[] array);
    static native void critical(byte[] from, byte[] to);
    static native void region(long[] array, int start, int length);
    static native void store(Object[] array, Object value);
    static native byte[] modifiedUtf8(String text);
    static native String roundTrip(String text);
    static native Throwable catching(Runnable failing);
    static native void throwing(String message);
    static native void lookUp(int what);
    static native int manyLocals(int count);
    static native void keep(Object strongly, Object weakly);
    static native Object kept(boolean strongly);
    static native void release();
    static native boolean locked(Object lock);
    synchronized native boolean synchronizedNative();
    static native void onNewThread(Runnable task);
    static native ByteBuffer wrap();
    static native Class<?> define(ClassLoader loader, byte[] bytes);
    static native Object reflected(Method method);
    static native int pingPong(int depth);

    static String echo(byte b, float f, long j, char c, double d, boolean z) { return "" + b + f + j + c + d + z; }

    static int pong(int depth) {
        if (depth == 0) System.gc();
        return depth == 0 ? 0 : pingPong(depth - 1) + 1;
    }

    static void references() throws Exception {
        keep(new StringBuilder("global"), new StringBuilder("weak"));
        Show.line("weak global is cleared", Show.all(Show.collectUntil(() -> kept(false) == null), kept(true)));
        WeakReference<Object> global = new WeakReference<>(kept(true));
        release();
        Show.line("deleted global is collected", Show.collectUntil(() -> global.refersTo(null)));
    }

    public static void main(String[] args) throws Throwable {
        Show.action("before loading", NativeInterface::version);
        Show.action("no such library", () -> System.loadLibrary("missing"));
        System.loadLibrary("NativeInterface");
        Show.value("version", () -> Integer.toHexString(version()));
        Show.hot("arguments", () -> spill(true, (byte) -1, '\uffff', (short) -2, 3, 1L << 40, 1, 2, "text", 3, 4, 5, 6, 7, 8, 9, 10, (byte) -11));
        Show.hot("names", () -> Show.all(overloaded(1), overloaded(new String[3]), Nested_Type.caf\u00e9_2(), registered(1.5f)));
        Show.hot("narrow results", () -> Show.all(narrowByte(0x1280) + 0, narrowChar(-1) + 0));
        Show.action("no such function", NativeInterface::missing);
        Show.hot("calls", 3000, () -> calls(new Child()));
        Show.value("objects", () -> Show.all(((NativeInterface) construct(NativeInterface.class, true)).tiny,
                ((NativeInterface) construct(NativeInterface.class, false)).tiny));
        Show.value("abstract object", () -> construct(Number.class, false));
        NativeInterface target = new NativeInterface();
        target.fields();
        Show.line("fields", Show.all(target.wide, target.tiny, target.text, shared));
        Show.line("release modes", releaseModes(new int[3]));
        long[] longs = new long[3];
        Show.value("region", () -> { region(longs, 1, 2); return longs; });
        Show.action("region out of bounds", () -> region(longs, 2, Integer.MAX_VALUE));
        Show.action("store check", () -> store(new String[1], 1));
        String odd = "a\0\u00e9\ud83d\ude00";
        Show.line("strings", Show.all(modifiedUtf8(odd), roundTrip(odd).equals(odd), roundTrip("caf\u00e9").equals("caf\u00e9")));
        Show.line("caught in C", catching(() -> { throw new IllegalStateException("from Java"); }));
        Show.message("thrown in C", () -> throwing("from C"));
        for (int what : new int[] {0, 1, 2, 3}) Show.action("failed look-up " + what, () -> lookUp(what));
        Show.hot("monitors", 3000, () -> Show.all(locked(target), target.synchronizedNative(), Thread.holdsLock(target)));
        Thread[] attached = new Thread[1];
        onNewThread(() -> Show.line("attached", Show.all((attached[0] = Thread.currentThread()).getName(), attached[0].isDaemon())));
        Show.line("detached", attached[0].getState());
        Show.line("direct buffer", StandardCharsets.US_ASCII.decode(wrap()));
        Show.value("defined", () -> define(new Show.Loader(), ClassFile.of().build(ClassDesc.of("Defined"), c -> {})));
        Show.value("reflected", () -> reflected(String.class.getMethod("length")));
        Show.value("alternating frames", () -> pingPong(40));
        references();
        Show.whileCollecting(() -> {
            Show.hot("local references", 5, () -> manyLocals(20_000));
            Show.hot("critical", () -> { byte[] to = new byte[500]; critical(new byte[] {1, 2, 3}, to); return Arrays.copyOf(to, 4); });
        });
    }
}
