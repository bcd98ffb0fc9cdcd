import java.util.Arrays;

/** Loops that are vectorized, or whose checks are made once, at the edges of what allows that. */
public class Loops {
    static long shiftedSum(long[] values) {
        long sum = 0;
        for (int i = 0; i < values.length; i++) sum += values[i] >>> 3;
        return sum;
    }

    static void accumulate(int[] into, int to, int[] from, int at, int count) {
        for (int i = 0; i < count; i++) into[to + i] += 3 * from[at + i];
    }

    static void scale(float[] values, float factor) {
        for (int i = -1; i <= values.length - 2; i++) values[i + 1] *= factor;
    }

    static int climb(int[] values, int first, int last) {
        int sum = 0;
        for (int i = first; i <= last; i += 2) sum += values[i - first];
        return sum;
    }

    static int[] ramp() {
        int[] values = new int[100];
        Arrays.setAll(values, i -> i * i);
        return values;
    }

    static int accumulated(boolean isSame, int to, int at, int count) {
        int[] into = ramp();
        try {
            accumulate(into, to, isSame ? into : ramp(), at, count);
        } catch (ArrayIndexOutOfBoundsException e) {
            into[0]--;
        }
        return Arrays.hashCode(into);
    }

    public static void main(String[] args) {
        long[] longs = new long[101];
        Arrays.setAll(longs, i -> i * 0x9e3779b97f4a7c15L);
        Show.hot("every lane is shifted", 2000, () -> shiftedSum(longs));
        Show.hot("distinct arrays", 2000, () -> accumulated(false, 3, 1, 90));
        Show.hot("each store feeds a later load", 2000, () -> accumulated(true, 3, 1, 90));
        Show.value("stores up to the bad index", () -> accumulated(false, 20, 1, 90));
        Show.hot("a negative counter", 2000, () -> {
            float[] values = new float[70];
            Arrays.fill(values, 1.5f);
            scale(values, 3);
            return Arrays.hashCode(values);
        });
        Show.hot("a stride of two", 2000, () -> climb(ramp(), 5, 90));
        Show.value("a counter that wraps", () -> climb(ramp(), Integer.MAX_VALUE - 4, Integer.MAX_VALUE));
        Show.value("no array and no iteration", () -> climb(null, 1, 0));
    }
}
