import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import module java.base;

/** JNI and foreign calls, in both directions, to the functions of {@code NativeCalls.c}. */
@SuppressWarnings("restricted")
final class NativeCalls {
    static final List<Feature> FEATURES = List.of(
            Feature.calls("JNI call", 100_000, index -> Jni.add(index, 1)),
            Feature.calls("JNI call, ten arguments", 100_000,
                    index -> (long) Jni.ONE.mix(index, 2, 3, 4, "five", 6, 7, 8, Jni.ONE, 10)),
            Feature.calls("JNI field", 100_000, _ -> Jni.ONE.bump()),
            Feature.calls("JNI string", 20_000, _ -> Jni.echo("a string of some length").length()),
            Feature.calls("JNI array region", 50_000, _ -> Jni.sumRegion(Jni.NUMBERS)),
            Feature.calls("JNI critical array", 50_000, _ -> Jni.sumCritical(Jni.NUMBERS)),
            new Feature("JNI callback", "call", 50_000, count -> () -> Jni.ONE.callBack(count)),
            new Feature("JNI local references", "object", 5_000, count -> () -> Jni.makeObjects(count)),
            new Feature("JNI global references", "object", 10_000, count -> () -> Jni.ONE.makeGlobals(count)),
            Feature.calls("foreign call", 100_000, index -> (int) Foreign.ADD.invokeExact(index, 1)),
            Feature.calls("foreign call, critical", 100_000, index -> (int) Foreign.CRITICAL_ADD.invokeExact(index, 1)),
            Feature.calls("foreign call, structure", 100_000,
                    _ -> ((MemorySegment) Foreign.SWAP.invokeExact(Foreign.REUSE, Foreign.PAIR)).byteSize()),
            new Feature("foreign upcall", "call", 50_000,
                    count -> () -> (long) Foreign.SUM_OF.invokeExact(Foreign.TWICE, count)));

    private static final class Jni {
        static final Jni ONE = new Jni();
        static final int[] NUMBERS = new int[16];

        static { System.loadLibrary("NativeCalls"); }

        int count;

        static native int add(int left, int right);
        native double mix(int a, long b, float c, double d, String e, int f, long g, int h, Object i, double j);
        native int bump();
        static native String echo(String text);
        static native int sumRegion(int[] numbers);
        static native int sumCritical(int[] numbers);
        native long callBack(int count);
        static native int makeObjects(int count);
        native int makeGlobals(int count);

        int twice(int value) { return 2 * value; }
    }

    private static final class Foreign {
        static final MemoryLayout PAIR_LAYOUT = MemoryLayout.structLayout(JAVA_LONG, JAVA_DOUBLE);
        static final MemorySegment PAIR = Arena.global().allocate(PAIR_LAYOUT), TWICE = upcall();
        static final SegmentAllocator REUSE = SegmentAllocator.prefixAllocator(Arena.global().allocate(PAIR_LAYOUT));
        static final MethodHandle ADD = downcall("add", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));
        static final MethodHandle CRITICAL_ADD =
                downcall("add", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT), Linker.Option.critical(false));
        static final MethodHandle SWAP = downcall("swap", FunctionDescriptor.of(PAIR_LAYOUT, PAIR_LAYOUT));
        static final MethodHandle SUM_OF = downcall("sum_of", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_INT));

        static int twice(int value) { return 2 * value; }

        static MethodHandle downcall(String name, FunctionDescriptor type, Linker.Option... options) {
            System.loadLibrary("NativeCalls");
            return Linker.nativeLinker().downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), type, options);
        }

        static MemorySegment upcall() {
            var type = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
            try {
                return Linker.nativeLinker().upcallStub(
                        MethodHandles.lookup().findStatic(Foreign.class, "twice", type.toMethodType()),
                        type, Arena.global());
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }
    }
}
