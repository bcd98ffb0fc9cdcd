import module java.base;

/**
 * Times one feature of the VM after another, to find the slow ones. Prints the nanoseconds that an operation takes in
 * the fastest of several rounds. Arguments: a regular expression for the features' names, and a factor for their sizes.
 */
public final class Width {
    interface Feature {
        /** Does {@code count} operations, and returns something that depends on them. */
        long run(int count) throws Throwable;
    }

    record Row(String name, int count, Feature feature) {}

    public static class Sample implements Runnable, Cloneable {
        public int value;
        @Override public void run() { value++; }
        public int add(int amount) { return value += amount; }
        Sample copy() throws CloneNotSupportedException { return (Sample) clone(); }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    interface Step { long at(int index) throws Throwable; }

    private static final int ROUNDS = 5;
    private static final Object LOCK = new Object();
    private static final MethodHandle ABS = downcall("abs");
    private static long shared;
    static volatile Object sink;

    private static final List<Row> ROWS = List.of(
            new Row("define a class", 2_000, Width::defineClasses),
            new Row("reflective call", 500_000, Width::reflect),
            new Row("proxy call", 500_000, Width::proxy),
            new Row("declared methods", 20_000, each(_ -> ArrayList.class.getDeclaredMethods().length)),
            new Row("class for name", 100_000, each(_ -> Class.forName("java.util.HashMap").getModifiers())),
            new Row("throw through 20 frames", 20_000, each(_ -> caught(20).hashCode())),
            new Row("stack trace elements", 5_000, each(_ -> caught(20).getStackTrace().length)),
            new Row("stack walker", 5_000, each(_ -> deep(20, () -> StackWalker.getInstance().walk(Stream::count)))),
            new Row("recursion 5,000 deep", 1_000, each(_ -> deep(5_000, () -> 1))),
            new Row("start a thread", 500, each(_ -> joined(Thread.ofPlatform(), 1, () -> {}))),
            new Row("start a virtual thread", 50_000, count -> joined(Thread.ofVirtual(), count, () -> {})),
            new Row("switch virtual threads", 100_000, count -> joined(Thread.ofVirtual(), 4, times(count / 4, Thread::yield))),
            new Row("contended monitor", 1_000_000, count -> joined(Thread.ofPlatform(), 4, times(count / 4, Width::bump))),
            new Row("wait and notify", 5_000, count -> joined(Thread.ofPlatform(), 2, times(count / 2, Width::handOver))),
            new Row("JNI call", 500_000, each(_ -> Runtime.getRuntime().maxMemory())),
            new Row("foreign call", 500_000, each(index -> (int) ABS.invokeExact(index))),
            new Row("direct buffer", 20_000, each(_ -> ByteBuffer.allocateDirect(256).capacity())),
            new Row("read a file", 5_000, each(_ -> Files.readAllBytes(Path.of("/proc/self/cmdline")).length)),
            new Row("intern", 200_000, each(index -> Integer.toString(index).intern().length())),
            new Row("identity hash", 1_000_000, each(_ -> (sink = new Object()).hashCode())),
            new Row("weak reference", 500_000, each(_ -> (sink = new WeakReference<>(new Object())) == null ? 0 : 1)),
            new Row("clone an object", 1_000_000, each(_ -> (sink = new Sample().copy()) == null ? 0 : 1)),
            new Row("copy an array", 1_000_000, each(_ -> ((Object[]) (sink = Arrays.copyOf(new String[9], 12))).length)),
            new Row("two-level array", 300_000, each(_ -> ((int[][]) (sink = new int[4][4])).length)),
            new Row("read the clock", 1_000_000, each(_ -> System.nanoTime())));

    public static void main(String[] args) throws Throwable {
        Pattern wanted = Pattern.compile(args.length > 0 ? args[0] : "");
        int factor = args.length > 1 ? Integer.parseInt(args[1]) : 1;
        for (Row row : ROWS) {
            if (!wanted.matcher(row.name()).find()) continue;
            long best = Long.MAX_VALUE;
            for (int round = 0; round < ROUNDS; round++) {
                long start = System.nanoTime();
                sink = row.feature().run(row.count() * factor);
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.printf(Locale.ROOT, "%-26s %12.1f%n", row.name(), (double) best / row.count() / factor);
        }
    }

    private static Feature each(Step step) {
        return count -> {
            long sum = 0;
            for (int index = 0; index < count; index++) sum += step.at(index);
            return sum;
        };
    }

    private static Runnable times(int count, Runnable body) {
        return () -> {
            for (int index = 0; index < count; index++) body.run();
        };
    }

    private static long joined(Thread.Builder builder, int count, Runnable body) throws InterruptedException {
        for (Thread thread : Stream.generate(() -> builder.start(body)).limit(count).toList()) thread.join();
        return count;
    }

    private static long defineClasses(int count) throws Throwable {
        try (InputStream in = Width.class.getResourceAsStream("Width$Sample.class")) {
            byte[] bytes = in.readAllBytes();
            return each(_ -> new Loader().define(bytes).getConstructor().newInstance().hashCode()).run(count);
        }
    }

    private static long reflect(int count) throws Throwable {
        Method add = Sample.class.getMethod("add", int.class);
        Sample sample = new Sample();
        return each(index -> (int) add.invoke(sample, index & 63)).run(count);
    }

    private static long proxy(int count) throws Throwable {
        Class<?>[] interfaces = {IntUnaryOperator.class};
        var identity = (IntUnaryOperator) java.lang.reflect.Proxy.newProxyInstance(null, interfaces, (_, _, all) -> all[0]);
        return each(identity::applyAsInt).run(count);
    }

    private static long deep(int depth, LongSupplier bottom) {
        return depth == 0 ? bottom.getAsLong() : deep(depth - 1, bottom) + 1;
    }

    private static Exception caught(int depth) {
        try {
            throw new AssertionError(deep(depth, () -> { throw new IllegalStateException(); }));
        } catch (IllegalStateException expected) {
            return expected;
        }
    }

    private static void bump() {
        synchronized (LOCK) {
            shared++;
        }
    }

    /** Of each two callers, the first waits for the second. */
    private static void handOver() {
        synchronized (LOCK) {
            long mine = ++shared;
            LOCK.notify();
            try {
                while (mine % 2 == 1 && shared == mine) LOCK.wait();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    @SuppressWarnings("restricted")
    private static MethodHandle downcall(String name) {
        Linker linker = Linker.nativeLinker();
        var type = FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT);
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type);
    }
}
