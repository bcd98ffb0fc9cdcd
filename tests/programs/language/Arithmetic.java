import module java.base;

/** Integer and floating-point edge cases, with variable and constant operands, cold and hot. */
public class Arithmetic {
    static final long[] LONGS = {0, 1, -1, 2, -7, 31, 32, 33, 63, 64, 255, 0x8000, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32,
        (1L << 53) + 1, 0x7fffff4000000001L, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] DOUBLES = {0.0, -0.0, 0.5, -0.5, 0.49999999999999994, 2.5, -3.5, 1e10, -1e19, 1e300, 2147483647.5,
        Float.MIN_VALUE, Double.MIN_VALUE, Double.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN};

    static long mix(long digest, long value) { return (digest ^ value ^ value >>> 29) * 0x9e3779b97f4a7c15L + 1; }

    static long bits(double value) { return Double.doubleToLongBits(value); }

    static void longs(String label, LongBinaryOperator op) {
        Show.hot(label, 60, () -> {
            long digest = 0;
            for (long a : LONGS) for (long b : LONGS) digest = mix(digest, op.applyAsLong(a, b));
            return digest;
        });
    }

    static void ints(String label, IntBinaryOperator op) { longs(label, (a, b) -> op.applyAsInt((int) a, (int) b)); }

    static void doubles(String label, DoubleBinaryOperator op) {
        Show.hot(label, 60, () -> {
            long digest = 0;
            for (double a : DOUBLES) for (double b : DOUBLES) digest = mix(digest, bits(op.applyAsDouble(a, b)));
            return digest;
        });
    }

    static int relations(double a, double b) {
        return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (!(a > b) ? 16 : 0) | (!(a >= b) ? 32 : 0);
    }

    static int relations(float a, float b) {
        return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (!(a > b) ? 16 : 0) | (!(a >= b) ? 32 : 0);
    }

    static long checked(LongSupplier op) {
        try {
            return op.getAsLong();
        } catch (ArithmeticException e) {
            return 12345;
        }
    }

    public static void main(String[] args) {
        int zero = args.length, minusOne = zero - 1;
        Show.message("idiv by zero", () -> Show.all(1 / zero));
        Show.message("lrem by zero", () -> Show.all(1L % zero));
        Show.hot("unused division still throws", () -> { int unused = 1 / zero; return 0; });
        Show.hot("MIN by -1", () -> Show.all(Integer.MIN_VALUE / minusOne, Integer.MIN_VALUE % minusOne,
                Long.MIN_VALUE / minusOne, Long.MIN_VALUE % minusOne));
        for (double d : DOUBLES) {
            Show.line("convert " + d, Show.all((int) d, (long) d, (short) d, (int) (char) d, (byte) d, (float) d, (int) (float) d,
                    (long) (float) d, Math.round(d), Math.rint(d), Math.floor(d), Math.ceil(d), d % 2, -d, 0.0 - d));
        }
        ints("idiv irem", (a, b) -> b == 0 ? 0 : a / b * 31 + a % b);
        ints("idiv by constants", (a, b) -> a / 2 + a / -2 * 3 + a / 7 * 5 + a / -1 * 7 + a / Integer.MIN_VALUE * 11 + b / 641);
        ints("irem by constants", (a, b) -> a % 2 + a % -8 * 3 + a % 10 * 5 + a % -1 + b % Integer.MIN_VALUE * 11);
        ints("int shifts", (a, b) -> (a << b) + 3 * (a >> b) + 5 * (a >>> b) + (a << 32) + (a >>> -1) + (a << 20 << 20));
        ints("int rotates", (a, b) -> Integer.rotateLeft(a, b) + 3 * (a >>> b | a << -b) + 5 * (a >> 3 | a << 29));
        ints("narrowing", (a, b) -> (byte) a + 3 * (char) (byte) a + 5 * (short) (char) b + 7 * ((byte) (a + b) >>> 4));
        ints("overflowing compares", (a, b) -> (a + 1 > a ? 1 : 0) + (a - b < 0 ? 2 : 0) + (-a < 0 ? 4 : 0) + (Math.abs(b) < 0 ? 8 : 0));
        ints("int bits", (a, b) -> Integer.numberOfLeadingZeros(a) + 33 * Integer.numberOfTrailingZeros(b) + Integer.reverse(a)
                + Integer.reverseBytes(b) + Integer.bitCount(a) + Integer.compress(a, b) + Integer.expand(a, b));
        longs("ldiv lrem", (a, b) -> b == 0 ? 0 : a / b * 31 + a % b + Math.floorMod(a, b) + Long.divideUnsigned(a, b));
        longs("ldiv by constants", (a, b) -> a / 3 + a / -4 * 3 + a / (1L << 32) * 5 + b / 1_000_000_007 + b % Long.MIN_VALUE + a % 16);
        longs("long shifts", (a, b) -> (a << b) + 3 * (a >> b) + 5 * (a >>> b) + (a << 64) + ((int) a << b) + (int) (a >>> 32));
        longs("wide products", (a, b) -> Math.multiplyHigh(a, b) + 3 * Math.unsignedMultiplyHigh(a, b) + (long) ((int) a * (int) b));
        longs("long compares", (a, b) -> Long.compare(a, b) + 4L * Integer.signum(Long.compareUnsigned(a, b)) + Math.min(a, b));
        longs("long to float rounds once", (a, b) -> Float.floatToIntBits((float) a) + bits((double) b));
        longs("exact", (a, b) -> b < -7 || b > 2 ? 0 : checked(() -> Math.multiplyExact(a, b)) + checked(() -> Math.addExact(a, b)));
        doubles("double relations", Arithmetic::relations);
        doubles("float relations", (a, b) -> relations((float) a, (float) b));
        doubles("drem", (a, b) -> a % b);
        doubles("frem", (a, b) -> (float) a % (float) b);
        doubles("min", Math::min);
        doubles("float max", (a, b) -> Math.max((float) a, (float) b));
        doubles("select is not min", (a, b) -> a < b ? a : b);
        doubles("x + 0", (a, b) -> a + 0.0);
        doubles("x * 0", (a, b) -> a * 0.0);
        doubles("x - x", (a, b) -> a - a);
        doubles("x / 10", (a, b) -> a / 10.0);
        doubles("no fusing", (a, b) -> a * 0.1 - b * 0.1);
        doubles("fma", (a, b) -> Math.fma(a, 0.1, -b * 0.1));
        doubles("float precision", (a, b) -> (float) a * (float) b / 3f + 1e-3f);
        doubles("saturation", (a, b) -> (int) a + (double) (long) b + (int) (float) a + Math.round((float) b));
        doubles("rounding", (a, b) -> Math.rint(a) + Math.floor(b) * Math.ceil(a));
        doubles("sqrt abs signum", (a, b) -> Math.sqrt(a) + Math.abs(b) * Math.signum(a));
        doubles("half floats", (a, b) -> Float.float16ToFloat(Float.floatToFloat16((float) a)));
        Show.line("strict", Show.all(StrictMath.sin(1e22), StrictMath.pow(1.1, 300), StrictMath.log(1e-310), StrictMath.cbrt(-27)));
        Show.hot("pow specials", () -> Show.all(Math.pow(1, Double.NaN), Math.pow(-1, 1 / 0.0), Math.pow(-0.0, 0.5), Math.pow(3, 20)));
    }
}
