import module java.base;

/** String and array operations against plain loops, at lengths around every word, vector and slice boundary. */
public class TextIntrinsics {
    static final Random RANDOM = new Random(1);
    static final Map<String, Integer> AGREED = new TreeMap<>();
    static final String[] ALPHABETS = {"ab", "ab\u007f\u0080\u00ff", "ab\u0100\u6100\u8061"};

    static void check(String operation, int length, Object actual, Object expected) {
        if (Objects.deepEquals(actual, expected)) AGREED.merge(operation, 1, Integer::sum);
        else Show.line(operation + " IS WRONG at length", length);
    }

    static char[] random(String alphabet, int length) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = alphabet.charAt(RANDOM.nextInt(alphabet.length()));
        return chars;
    }

    static int mismatch(char[] a, char[] b) {
        int shared = Math.min(a.length, b.length);
        for (int i = 0; i < shared; i++) if (a[i] != b[i]) return i;
        return a.length == b.length ? -1 : shared;
    }

    static int indexOf(char[] text, char[] pattern, int from) {
        for (int start = from, i; start + pattern.length <= text.length; start++) {
            for (i = 0; i < pattern.length && text[start + i] == pattern[i]; ) i++;
            if (i == pattern.length) return start;
        }
        return -1;
    }

    static void compare(char[] a, char[] b) {
        int n = a.length, at = mismatch(a, b);
        int order = at >= 0 && at < Math.min(n, b.length) ? a[at] - b[at] : n - b.length;
        String x = new String(a), y = new String(b);
        check("equals", n, x.equals(y), at < 0);
        check("compareTo", n, Show.all(x.compareTo(y), y.compareTo(x)), Show.all(order, -order));
        check("mismatch of chars", n, Arrays.mismatch(a, b), at);
        int[] ints = x.chars().toArray(), otherInts = y.chars().toArray();
        check("mismatch of ints", n, Arrays.mismatch(ints, 0, n, otherInts, 0, b.length), at);
        check("mismatch of longs", n, Arrays.mismatch(x.chars().asLongStream().toArray(), y.chars().asLongStream().toArray()), at);
        byte[] bytes = x.getBytes(StandardCharsets.UTF_16BE), otherBytes = y.getBytes(StandardCharsets.UTF_16BE);
        check("mismatch of bytes", n, Arrays.mismatch(bytes, otherBytes) >> 1, at);
    }

    static void search(char[] text, char[] pattern) {
        String string = new String(text);
        int from = RANDOM.nextInt(Math.min(text.length, 40) + 1);
        check("indexOf a string", text.length, string.indexOf(new String(pattern), from), indexOf(text, pattern, from));
        check("indexOf a char", text.length, string.indexOf(pattern[0], from), indexOf(text, Arrays.copyOf(pattern, 1), from));
    }

    static void convert(char[] chars) {
        int n = chars.length, hash = 0, signedBytes = 1, shortsHash = 1, charsHash = 1;
        byte[] latin1 = new byte[n], ascii = new byte[n];
        short[] shorts = new short[n];
        for (int i = 0; i < n; i++) {
            latin1[i] = (byte) (chars[i] > 0xff ? '?' : chars[i]);
            ascii[i] = (byte) (chars[i] > 0x7f ? '?' : chars[i]);
            shorts[i] = (short) chars[i];
            hash = 31 * hash + chars[i];
            charsHash = 31 * charsHash + chars[i];
            signedBytes = 31 * signedBytes + latin1[i];
            shortsHash = 31 * shortsHash + shorts[i];
        }
        String string = new String(chars);
        check("hashCode", n, Show.all(string.hashCode(), Arrays.hashCode(latin1), Arrays.hashCode(shorts), Arrays.hashCode(chars),
                Arrays.hashCode(string.chars().toArray())), Show.all(hash, signedBytes, shortsHash, charsHash, charsHash));
        check("toCharArray", n, string.toCharArray(), chars);
        check("widening", n, ("\u0100" + string).substring(1).toCharArray(), chars);
        check("Latin-1", n, Show.all(string.getBytes(StandardCharsets.ISO_8859_1), encode(StandardCharsets.ISO_8859_1, chars)), Show.all(latin1, latin1));
        check("ASCII", n, encode(StandardCharsets.US_ASCII, chars), ascii);
        check("UTF-8", n, new String(string.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).toCharArray(), chars);
    }

    static byte[] encode(Charset charset, char[] chars) {
        ByteBuffer encoded = charset.encode(CharBuffer.wrap(chars));
        return Arrays.copyOf(encoded.array(), encoded.limit());
    }

    /** Tries a text of plain letters that has one other character, which may widen it, at an index. */
    static void exercise(String alphabet, int length, int at) {
        char[] plain = random(ALPHABETS[0], length), marked = plain.clone();
        if (at < length) marked[at] = alphabet.length() > 2 ? alphabet.charAt(2 + RANDOM.nextInt(3)) : 'c';
        compare(plain, marked);
        convert(marked);
        if (at < length) search(marked, Arrays.copyOfRange(marked, at, Math.min(length, at + 1 + RANDOM.nextInt(40))));
        if (length > 200) return;
        char[] mixed = random(alphabet, length);
        compare(mixed, Arrays.copyOf(mixed, at));
        convert(mixed);
        for (String other : ALPHABETS) search(mixed, random(other, 1 + RANDOM.nextInt(4)));
    }

    public static void main(String[] args) throws Throwable {
        for (String alphabet : ALPHABETS) {
            for (int length = 0; length < 135; length += length < 70 ? 1 : 8) {
                for (int at : new int[] {RANDOM.nextInt(length + 1), Math.max(0, length - 1)}) exercise(alphabet, length, at);
            }
        }
        Show.whileCollecting(() -> {
            for (int i = 0; i < 3; i++) exercise(ALPHABETS[i], 66_000, 65_535 + i);
        });
        AGREED.forEach(Show::line);
    }
}
