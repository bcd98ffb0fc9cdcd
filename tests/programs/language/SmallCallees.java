import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;

/** Calls that a compiler replaces with the callee's code still dispatch, throw and round as calls do. */
public class SmallCallees {
    interface Sized { int size(); }

    static class Box implements Sized {
        final int size;
        long weight;

        Box(int size, long weight) {
            this.size = size;
            this.weight = weight;
        }

        public int size() { return size; }

        final byte low() { return (byte) weight; }

        final void weigh(long weight) { this.weight = weight; }
    }

    static class Crate extends Box {
        Crate(int size) { super(size + 1, size * 300L); }

        @Override public int size() { return -size; }
    }

    static int virtual(Box box) { return 7 + box.size(); }

    static int throughInterface(Sized sized) { return 7 + sized.size(); }

    static int bound(Box box, long weight) {
        box.weigh(weight);
        return box.low();
    }

    static String integers(long value) {
        int low = (int) value;
        return Arrays.toString(new long[] {
            Math.abs(low), Math.abs(value), Math.min(low, 3), Math.max(value, -3L), Integer.bitCount(low),
            Integer.numberOfLeadingZeros(low), Long.numberOfTrailingZeros(value), Integer.reverseBytes(low),
            Long.reverseBytes(value), Math.multiplyHigh(value, -77), Math.unsignedMultiplyHigh(value, -77)});
    }

    static String floats(double value) {
        return Arrays.toString(new double[] {
            Math.abs(value), Math.abs((float) value), Math.sqrt(value), Math.floor(value), Math.ceil(value),
            Math.rint(value), Math.fma(value, 0.1, -0.25), Math.fma((float) value, 0.1f, -0.25f)});
    }

    static String types(Class<?> type, Object value) {
        return type.isInstance(value) + " " + type.isAssignableFrom(int.class) + " " + type.isAssignableFrom(value.getClass())
            + " " + Array.getLength(value);
    }

    static void show() {
        for (Box box : new Box[] {new Box(1, 2), new Crate(3), null}) {
            Show.value("virtual", () -> virtual(box));
            Show.value("interface", () -> throughInterface(box));
            Show.value("bound", () -> bound(box, 0x1ff));
        }
        for (long value : new long[] {0, -5, Integer.MIN_VALUE, Long.MIN_VALUE, 0x1234_5678_9abcL}) {
            Show.line("integers", integers(value));
        }
        for (double value : new double[] {-0.0, -0.5, 2.5, 1e300, Double.NaN}) Show.line("floats", floats(value));
        for (Class<?> type : List.of(int.class, Object.class, Cloneable.class, Sized[].class)) {
            for (Object value : new Object[] {new Crate[2], new int[1], "text", null}) {
                Show.value(type.getSimpleName(), () -> types(type, value));
            }
        }
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 500; round++) {
            Box box = new Box(round, round);
            virtual(box);
            throughInterface(box);
            bound(new Crate(round), round);
            integers(round);
            floats(round);
            types(Object.class, arguments);
        }
        show();
    }
}
