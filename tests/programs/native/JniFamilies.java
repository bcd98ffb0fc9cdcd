// flags: --enable-native-access=ALL-UNNAMED
/** Every JNI function that exists once for each type, and the rest that NativeInterface leaves out. */
@SuppressWarnings("restricted")
public class JniFamilies {
    String l; static String ll;
    String next(String x) { return step(x); } static String step(String x) { return x + "+"; }
    native String throughObject(String x);
    boolean z; static boolean zz;
    boolean next(boolean x) { return step(x); } static boolean step(boolean x) { return !x; }
    native boolean throughBoolean(boolean x); native Object arrayOfBoolean(boolean x);
    byte b; static byte bb;
    byte next(byte x) { return step(x); } static byte step(byte x) { return (byte) (x - 1); }
    native byte throughByte(byte x); native Object arrayOfByte(byte x);
    char c; static char cc;
    char next(char x) { return step(x); } static char step(char x) { return (char) (x + 1); }
    native char throughChar(char x); native Object arrayOfChar(char x);
    short s; static short ss;
    short next(short x) { return step(x); } static short step(short x) { return (short) (x - 1); }
    native short throughShort(short x); native Object arrayOfShort(short x);
    int i; static int ii;
    int next(int x) { return step(x); } static int step(int x) { return x - 1; }
    native int throughInt(int x); native Object arrayOfInt(int x);
    long j; static long jj;
    long next(long x) { return step(x); } static long step(long x) { return x - 1; }
    native long throughLong(long x); native Object arrayOfLong(long x);
    float f; static float ff;
    float next(float x) { return step(x); } static float step(float x) { return x / 2; }
    native float throughFloat(float x); native Object arrayOfFloat(float x);
    double d; static double dd;
    double next(double x) { return step(x); } static double step(double x) { return x / 2; }
    native double throughDouble(double x); native Object arrayOfDouble(double x);

    native void storeBooleans(int bits);
    native int distinctLocals(int count);
    native String referenceTypes(Object argument);
    native String substring(String text, int start, int length);
    native Object describe(Object field, Thread thread);
    native void throwThenLookUp(Throwable exception);
    native void lookUp(int what);
    native int binding();
    native void rebind(boolean registered);

    void main() throws Exception {
        System.loadLibrary("JniFamilies");
        Show.line("String", Show.all(throughObject("x"), l, ll));
        Show.line("boolean", Show.all(throughBoolean(false), z, zz, arrayOfBoolean(z)));
        Show.line("byte", Show.all(throughByte((byte) -100), b, bb, arrayOfByte(b)));
        Show.line("char", Show.all(throughChar('a'), c, cc, new String((char[]) arrayOfChar(c)).replace('\0', '.')));
        Show.line("short", Show.all(throughShort((short) -30_000), s, ss, arrayOfShort(s)));
        Show.line("int", Show.all(throughInt(-1 << 30), i, ii, arrayOfInt(i)));
        Show.line("long", Show.all(throughLong(1L << 40), j, jj, arrayOfLong(j)));
        Show.line("float", Show.all(throughFloat(3f), f, ff, arrayOfFloat(f)));
        Show.line("double", Show.all(throughDouble(3d), d, dd, arrayOfDouble(d)));
        for (int bits : new int[] {2, 3}) {
            storeBooleans(bits);
            Show.line("boolean fields from " + bits, Show.all(z, zz));
        }
        Show.line("deleted references are reused", distinctLocals(100_000) < 64);
        Show.line("reference types", referenceTypes("argument"));
        Show.line("regions", Show.all(substring("narrow", 1, 3), substring("\u4e2dwide", 1, 4), substring("end", 3, 0)));
        Show.value("region out of bounds", () -> substring("short", 4, 2));
        for (Thread thread : new Thread[] {Thread.currentThread(), Thread.ofVirtual().unstarted(() -> {})}) {
            Show.line("reflection", describe(JniFamilies.class.getDeclaredField("j"), thread));
        }
        Show.message("a pending exception survives", () -> throwThenLookUp(new IllegalStateException("first")));
        for (int what : new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) Show.message("failure " + what, () -> lookUp(what));
        for (boolean registered : new boolean[] {false, true, false}) {
            rebind(registered);
            Show.hot("binding", this::binding);
        }
    }
}
