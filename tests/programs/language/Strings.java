// flags: -Xmx64m
import module java.base;

/** Literals, modified UTF-8, interning under collection, concatenation, and the routines that VMs replace with intrinsics. */
public class Strings {
    static class Other { static String literal() { return "shared literal"; } }
    static class Late { static String literal() { return "made before its literal"; } }
    static class N\u00e4me\u4e16 { static int gr\u00f6\u00dfe\ud835\udc9c = 3; }

    static String fresh(String text) { return new String(text.toCharArray()); }

    /** Exercises each routine with the odd character at every position of strings around vector lengths. */
    static long sweep(char filler, char odd) {
        long digest = 0;
        for (int length : new int[] {1, 7, 8, 15, 16, 17, 32, 33, 65}) {
            String plain = String.valueOf(filler).repeat(length);
            for (int at = 0; at < length; at++) {
                char[] chars = plain.toCharArray();
                chars[at] = odd;
                String text = new String(chars);
                digest = digest * 31 + text.indexOf(odd) + text.lastIndexOf(filler) + text.indexOf(text.substring(at)) + text.compareTo(plain)
                        + (text.equals(plain) ? 1 : 2) + text.hashCode() + Arrays.mismatch(chars, plain.toCharArray())
                        + Arrays.hashCode(text.getBytes(StandardCharsets.UTF_8)) + Arrays.hashCode(text.getBytes(StandardCharsets.ISO_8859_1))
                        + new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).length();
            }
        }
        return digest;
    }

    public static void main(String[] args) throws Throwable {
        Show.line("literals are shared", Show.all("shared literal" == Other.literal(), fresh("shared literal").intern() == Other.literal()));
        String first = new StringBuilder("made before ").append("its literal").toString();
        Show.line("intern keeps the first", Show.all(first.intern() == first, first == Late.literal()));
        Show.line("member names are interned", Other.class.getDeclaredMethods()[0].getName() == "literal");
        Show.line("modified UTF-8", "\0\u007f\u0080\u00ff\u07ff\u0800\uffff\ud83d\ude00\ude00\ud83d".chars().toArray());
        Show.line("Latin-1 literal is compact", Show.all("caf\u00e9".equals(fresh("caf\u00e9")), fresh("\u0100\0").intern() == "\u0100\0"));
        Show.line("same bytes, other coder", fresh("\u0101").intern() == fresh("\u0001\u0001").intern());
        Class<?> named = N\u00e4me\u4e16.class;
        Show.line("names", Show.all(named.getName().chars().toArray(), Class.forName(named.getName()) == named,
                named.getDeclaredFields()[0].getName().codePoints().toArray()));
        String longest = "\u4e16".repeat(21_845);
        Show.Loader loader = new Show.Loader().add("Longest", c -> c
                .withField("TEXT", ConstantDescs.CD_String, f -> f.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC)
                        .with(ConstantValueAttribute.of(longest))));
        Show.line("65535-byte constant", loader.loadClass("Longest").getField("TEXT").get(null) == longest.intern());
        Object none = null;
        int n = args.length;
        Show.hot("concatenation", 6000, () -> "<\1>" + none + (char) (n + 'x') + (n + 1f) + (Long.MIN_VALUE + n) + (n == 0)
                + (byte) (n - 1) + '\u4e16' + -0.0 * (n + 1));
        Show.hot("switch with colliding hashes", () -> switch (fresh("BB")) { case "Aa" -> 1; case "BB" -> 2; default -> 3; });
        for (char[] pair : new char[][] {{'a', 'b'}, {'a', '\u00e9'}, {'a', '\u0161'}, {'\u4e16', 'a'}, {'\u4e16', '\ud800'}}) {
            Show.hot("sweep " + (int) pair[0] + " " + (int) pair[1], 8, () -> sweep(pair[0], pair[1]));
        }
        Show.message("charAt", () -> "abc".charAt(3));

        String[] kept = new String[2000];
        for (int i = 0; i < kept.length; i++) kept[i] = ("kept " + i).intern();
        AtomicReferenceArray<String> agreed = new AtomicReferenceArray<>(20_000);
        AtomicInteger faults = new AtomicInteger();
        Show.whileCollecting(() -> Show.parallel(3, () -> {
            for (int i = 0; i < agreed.length(); i++) {
                String mine = ("raced " + i).intern(), theirs = agreed.compareAndExchange(i, null, mine);
                if (theirs != null && theirs != mine || ("kept " + i % kept.length).intern() != kept[i % kept.length]) faults.incrementAndGet();
            }
        }));
        Show.line("interning faults", faults);
        String padding = "x".repeat(2000);
        for (int i = 0; i < 50_000; i++) (padding + i).intern();
        Show.line("the intern table does not hold 100 MB", true);
    }
}
