// flags: -Xmx64m
import module java.base;

/** Compiled code whose assumptions fail carries on with the right locals, stack, objects and locks. */
public class Deoptimization {
    static final int N = 300_000;
    static Object escaped;

    public static class Shape { public int sides() { return 3; } }
    public static class Square extends Shape { @Override public int sides() { return 4; } }
    public interface Scale { default int factor() { return 1; } }
    public static class Unit implements Scale {}
    public static class Doubled extends Unit { @Override public int factor() { return 2; } }
    public static class Signal { public boolean done() { return false; } }
    public static class Done extends Signal { @Override public boolean done() { return true; } }
    static class Pair { int count; double weight; Pair other; Object label; }
    static class Late { static int value = 7; static { bias = 1000; } }

    static Shape shape = new Shape();
    static Scale scale = new Unit();
    static volatile Signal signal = new Signal();
    static int bias;

    /** Loads a class by name, so that verification cannot have loaded it earlier. */
    static <T> T load(String name, Class<T> type) {
        return type.cast(Show.outcome(() -> Class.forName("Deoptimization$" + name).getConstructor().newInstance()));
    }

    static int maybeLoad(int i) {
        if (i == N - 1000) shape = load("Square", Shape.class);
        if (i == N - 500) scale = load("Doubled", Scale.class);
        return 1;
    }

    static Object subclassArrives() {
        long sum = 0;
        double real = 0;
        float small = 0;
        for (int i = 0; i < N; i++) {
            sum += i * 3L + (long) (real + maybeLoad(i)) + shape.sides() * scale.factor();
            real += 0.25;
            small = small * 0.5f + i;
        }
        return Show.all(sum, real, small);
    }

    static long virtualObjects(int i, boolean rare) {
        Pair a = new Pair(), b = new Pair();
        long[] cells = {i, -1L};
        a.other = b;
        b.other = a;
        a.label = b.label = cells;
        a.count = i;
        b.weight = i / 4.0;
        Integer boxed = i & 63;
        synchronized (a) {
            synchronized (b) {
                if (rare) {
                    System.gc();
                    escaped = a;
                    b.notify();
                    Show.line("rebuilt", Show.all(a.other.other == a, a.label == b.label, cells, b.weight, Thread.holdsLock(a),
                            boxed == Integer.valueOf(i & 63)));
                }
                a.count++;
            }
        }
        return a.count + cells[0] + boxed;
    }

    static long initializesMidway() {
        long sum = 0;
        for (int i = 0; i < N; i++) sum += bias + (i == N - 10 ? Late.value : 0) + bias;
        return sum;
    }

    static synchronized Object enteredMidLoop(Object lock) {
        long wide = 1;
        String text = "start";
        int[] kept = {0};
        synchronized (lock) {
            for (int outer = 0; outer < 3; outer++) {
                try {
                    for (int i = 0; ; i++) {
                        wide = wide * 31 + i;
                        kept[0] += 100 / (N - i);
                    }
                } catch (ArithmeticException e) {
                    text += outer;
                }
            }
            return Show.all(wide, text, kept, Thread.holdsLock(lock));
        }
    }

    static int length(Object value) { return value instanceof CharSequence text ? text.length() : value == null ? -1 : value.hashCode(); }

    public static void main(String[] args) throws Throwable {
        Show.value("subclass arrives under an inlined call", Deoptimization::subclassArrives);
        long sum = 0;
        for (int i = 0; i < N; i++) sum += virtualObjects(i, i == N - 1);
        Show.line("virtual objects", Show.all(sum, ((Pair) escaped).count, Thread.holdsLock(escaped)));
        Show.value("initializer changes a hoisted static", Deoptimization::initializesMidway);
        Show.line("entered in mid-loop", enteredMidLoop(new Object()));
        for (Object value : Arrays.asList("ab", new StringBuilder("abc"), null, 17, CharBuffer.allocate(5), List.of())) {
            Show.hot("profile gains a type", () -> length(value));
        }
        Thread spinner = Show.start(() -> { while (!signal.done()) { } });
        Thread.sleep(300);
        signal = load("Done", Signal.class);
        spinner.join(10_000);
        Show.line("another thread's loop sees the override", spinner.getState());
    }
}
