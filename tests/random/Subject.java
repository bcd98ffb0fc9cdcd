import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** What every random program is made of, and the driver that runs them. */
abstract class Subject {
    static class Cell implements Cloneable {
        int i;
        long l;
        byte b;
        double d;
        Cell next;

        Cell(int i, long l) {
            this.i = i;
            this.l = l;
        }

        int weigh(int n) { return i + n; }
        synchronized int bump(int n) { return i += 100 / (n | i & 1); }

        Cell copy() {
            try {
                return (Cell) clone();
            } catch (CloneNotSupportedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static class Heavy extends Cell implements IntUnaryOperator {
        Heavy(int i, long l) { super(i, l); }
        @Override int weigh(int n) { return i * n - b; }
        @Override public int applyAsInt(int n) { return n ^ i; }
    }

    static final class Light extends Cell {
        Light(int i, long l) { super(i, l); }
        @Override int weigh(int n) { return ++i >> n; }
    }

    record Pair(int first, long second) {}

    @SuppressWarnings("serial")
    static final class Signal extends RuntimeException {
        final int value;

        Signal(int value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    static final int[] EDGES = {0, 1, -1, 2, 7, 31, 32, 63, 64, 255, 256, -128, 65535, Integer.MAX_VALUE,
            Integer.MIN_VALUE};
    static final int LENGTH = 64;
    static final int CALLS = 400;

    static int shared;
    static Cell escaped;

    int count;
    volatile long total;
    int[] ints = new int[LENGTH];
    long[] longs = new long[LENGTH];
    byte[] bytes = new byte[LENGTH];
    char[] chars = new char[LENGTH];
    double[] doubles = new double[LENGTH];
    Object[] objects = new Object[LENGTH];
    Cell cell = new Cell(1, 2);
    MemorySegment memory = Arena.ofAuto().allocate(4 * LENGTH, 8), overlap = memory.asSlice(8);
    MemorySegment view = MemorySegment.ofArray(ints), reals = MemorySegment.ofArray(doubles);

    abstract long run(int i0, int i1, long l0, double d0, Cell c0, int[] a0);

    static long digest(Cell cell) {
        return cell == null ? 0 : cell.i + 31 * cell.l + cell.b + Double.doubleToLongBits(cell.d)
                + (cell.next == null ? 0 : cell.next.i);
    }

    static boolean between(int value, int low, int high) { return low <= value && value < high; }
    static int sum(int... values) { return values[0] + values[values.length - 1]; }

    /** The arguments are tame at first, so that the later ones prove the profiles wrong. */
    private long exercise() {
        long hash = 0;
        for (int call = 0; call < CALLS; call++) {
            boolean wild = call > CALLS / 2;
            int first = wild && call % 3 == 0 ? EDGES[call / 3 % EDGES.length] : call % 13;
            int second = wild ? call * 0x9e3779b1 >> call : 1 + call % 5;
            Cell argument = !wild || call % 4 == 0 ? new Cell(call, first)
                    : call % 4 == 1 ? new Heavy(call, 3)
                    : call % 28 == 2 ? null : cell;
            int[] array = call % 2 == 0 ? ints : new int[wild ? call % 70 : LENGTH];
            try {
                hash += run(first, second, (long) first * second << (call & 31),
                        wild ? 1.0 * first / (second & 3) : call * 0.5, argument, array);
            } catch (RuntimeException e) {
                hash += e.getClass().getName().length();
            }
            if (argument != null && Thread.holdsLock(argument) || Thread.holdsLock(this)) {
                throw new AssertionError("a lock is left");
            }
            hash = hash * 31 + digest(argument) + digest(escaped) + digest(cell) + shared + count + total
                    + Arrays.hashCode(array);
        }
        hash += Arrays.hashCode(memory.toArray(ValueLayout.JAVA_INT));
        return hash + Arrays.hashCode(longs) + Arrays.hashCode(bytes) + Arrays.hashCode(chars)
                + Arrays.hashCode(doubles);
    }

    public static void main(String[] names) throws Exception {
        for (String name : names) {
            shared = 0;
            escaped = null;
            System.out.println(name + " "
                    + ((Subject) Class.forName(name).getDeclaredConstructor().newInstance()).exercise());
        }
    }
}
