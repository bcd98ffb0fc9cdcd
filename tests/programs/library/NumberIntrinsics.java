import module java.base;

/** Checksums, Base64, big numbers and elementary functions against plain Java. */
public class NumberIntrinsics {
    static final Random RANDOM = new Random(2);
    static final Map<String, Integer> AGREED = new TreeMap<>();

    static void check(String operation, Object input, Object actual, Object expected) {
        if (Objects.deepEquals(actual, expected)) AGREED.merge(operation, 1, Integer::sum);
        else Show.line(operation + " IS WRONG for", input);
    }

    static long crc(int polynomial, byte[] bytes) {
        int crc = -1;
        for (byte b : bytes) {
            crc ^= b & 0xff;
            for (int bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ -(crc & 1) & polynomial;
        }
        return Integer.toUnsignedLong(~crc);
    }

    static long adler(byte[] bytes) {
        long low = 1, high = 0;
        for (byte b : bytes) high = (high + (low = (low + (b & 0xff)) % 65521)) % 65521;
        return high << 16 | low;
    }

    static void checksum(Checksum checksum, byte[] bytes, long expected) {
        int head = Math.min(bytes.length, 3);
        for (int i = 0; i < head; i++) checksum.update(bytes[i]);
        checksum.update(bytes, head, bytes.length - head);
        long ofArray = checksum.getValue();
        checksum.reset();
        checksum.update(bytes, 0, head);
        checksum.update(ByteBuffer.allocateDirect(bytes.length).put(bytes).position(head));
        check(checksum.getClass().getSimpleName(), bytes.length, Show.all(ofArray, checksum.getValue()), Show.all(expected, expected));
    }

    static void base64(byte[] bytes) {
        String digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        StringBuilder expected = new StringBuilder();
        for (int bit = 0; bit < 8 * bytes.length; bit += 6) {
            int pair = (bytes[bit / 8] & 0xff) << 8 | (bit / 8 + 1 < bytes.length ? bytes[bit / 8 + 1] & 0xff : 0);
            expected.append(digits.charAt(pair >> 10 - bit % 8 & 63));
        }
        String plain = expected + "=".repeat(-expected.length() & 3), url = plain.replace('+', '-').replace('/', '_');
        check("Base64 encoding", bytes.length, Show.all(Base64.getEncoder().encodeToString(bytes), Base64.getUrlEncoder().encodeToString(bytes)),
                Show.all(plain, url));
        check("Base64 decoding", bytes.length, Show.all(Base64.getDecoder().decode(plain), Base64.getUrlDecoder().decode(url),
                Base64.getMimeDecoder().decode(Base64.getMimeEncoder().encode(bytes))), Show.all(bytes, bytes, bytes));
        String broken = new StringBuilder(plain).insert(RANDOM.nextInt(expected.length() + 1), '-').toString();
        check("Base64 errors", bytes.length, Show.outcome(() -> Base64.getDecoder().decode(broken)), "throws java.lang.IllegalArgumentException");
    }

    /** Multiplies by one digit at a time, which takes no intrinsic. */
    static BigInteger product(BigInteger a, BigInteger b) {
        BigInteger sum = BigInteger.ZERO;
        for (int shift = 0; shift < b.bitLength(); shift += 31) {
            sum = sum.add(a.multiply(BigInteger.valueOf(b.shiftRight(shift).intValue() & Integer.MAX_VALUE)).shiftLeft(shift));
        }
        return sum;
    }

    static BigInteger number(int digits, boolean allOnes) {
        return allOnes ? BigInteger.ONE.shiftLeft(32 * digits).subtract(BigInteger.ONE) : new BigInteger(32 * digits, RANDOM).setBit(0);
    }

    static void bigNumbers(int digits, boolean allOnes) {
        BigInteger a = number(digits, allOnes), b = number(2 + RANDOM.nextInt(30), allOnes);
        check("multiply", digits, a.multiply(b), product(a, b));
        check("square", digits, a.pow(2), product(a, a));
        if (digits > 200) return;
        BigInteger base = a.subtract(b).mod(a), square = product(base, base).mod(a);
        check("modPow", digits, base.modPow(BigInteger.valueOf(5), a), product(product(square, square).mod(a), base).mod(a));
    }

    /** Both results are within an ulp of the truth, and special cases are exact. */
    static void close(String function, Object input, double actual, double strict) {
        boolean isSpecial = !Double.isFinite(strict) || strict == 0;
        check(function, input, isSpecial ? Double.compare(actual, strict) == 0 : Math.abs(actual - strict) <= 2 * Math.ulp(strict), true);
    }

    public static void main(String[] args) throws Throwable {
        for (int length : IntStream.concat(IntStream.range(0, 80), IntStream.of(767, 768, 769, 1537, 5553, 66_000)).toArray()) {
            byte[] bytes = new byte[length];
            RANDOM.nextBytes(bytes);
            checksum(new CRC32(), bytes, crc(0xedb88320, bytes));
            checksum(new CRC32C(), bytes, crc(0x82f63b78, bytes));
            checksum(new Adler32(), bytes, adler(bytes));
            base64(bytes);
        }
        for (int digits : IntStream.concat(IntStream.range(1, 40), IntStream.of(64, 79, 127, 129, 191)).toArray()) {
            bigNumbers(digits, false);
            bigNumbers(digits, true);
        }
        BigInteger huge = number(20_001, false), small = number(3, true);
        check("multiply", "a huge number", huge.multiply(small), product(huge, small));
        double[] inputs = {0, 1, 2, 3, 0.5, 0.1, 710, 1e22, Math.PI, Double.MIN_VALUE, Double.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NaN};
        inputs = DoubleStream.of(inputs).flatMap(x -> DoubleStream.of(x, -x)).toArray();
        for (double x : inputs) {
            close("sin", x, Math.sin(x), StrictMath.sin(x));
            close("cos", x, Math.cos(x), StrictMath.cos(x));
            close("tan", x, Math.tan(x), StrictMath.tan(x));
            close("exp", x, Math.exp(x), StrictMath.exp(x));
            close("log", x, Math.log(x), StrictMath.log(x));
            for (double y : inputs) close("pow", Show.all(x, y), Math.pow(x, y), StrictMath.pow(x, y));
        }
        AGREED.forEach(Show::line);
        Show.hot("the same in every tier", () -> Show.all(Math.sin(1e6), Math.exp(0.3), Math.log(7), Math.pow(1.1, 7.5)));
    }
}
