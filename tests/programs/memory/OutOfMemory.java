// also: collectors
// flags: -Xmx32m -XX:MaxDirectMemorySize=8m
import module java.base;

/** Running out of heap or direct memory throws an error that a program can catch and recover from, again and again. */
public class OutOfMemory {
    static final Object LOCK = new Object();
    static Object[] hoard;
    static int finallyRuns;

    static class Greedy { static final long[] TABLE = new long[50_000_000]; }

    static Object fill(int bytesEach) {
        try {
            synchronized (LOCK) {
                while (true) hoard = new Object[] {hoard, new byte[bytesEach]};
            }
        } finally {
            hoard = null;
            finallyRuns++;
        }
    }

    static int allocate(int length) { return (hoard = new Object[length]).length; }

    static int usable() {
        List<byte[]> blocks = new ArrayList<>();
        for (int i = 0; i < 200; i++) blocks.add(new byte[50_000]);
        return blocks.size();
    }

    public static void main(String[] args) throws Exception {
        try {
            fill(1000);
        } catch (OutOfMemoryError e) {
            Show.line("a full heap leaves a trace", Show.all(e.getMessage(), e.getStackTrace()));
        }
        Show.message("one large array", () -> Show.all(new byte[100_000_000], 0));
        Show.value("longest array", () -> new byte[Integer.MAX_VALUE]);
        Show.value("size overflows 32 bits", () -> new long[1 << 29]);
        Show.value("two dimensions", () -> new int[4000][4000]);
        Show.value("reflective", () -> Array.newInstance(String.class, Integer.MAX_VALUE - 8));
        Show.value("clone", () -> { byte[] half = new byte[17_000_000]; return Show.all(half, half.clone()); });
        Show.value("string", () -> "x".repeat(1 << 30));
        for (int i = 0; i < Show.HOT; i++) allocate(i & 7);
        Show.value("from hot code", () -> allocate(1 << 28));
        for (int size : new int[] {1000, 20_000, 300_000, 3_000_000}) {
            Show.value("filled with " + size, () -> fill(size));
            Show.line("recovered", Show.all(usable(), finallyRuns, Thread.holdsLock(LOCK)));
        }
        Show.value("in an initializer", () -> Greedy.TABLE.length);
        Show.value("after that", () -> Greedy.TABLE.length);
        Thread victim = Thread.ofPlatform().uncaughtExceptionHandler((thread, thrown) -> Show.line("uncaught", thrown.getClass()))
                .start(() -> fill(10_000));
        victim.join();
        Show.value("garbage alone is never fatal", () -> { Show.parallel(4, () -> Show.churn(60_000)); return usable(); });

        Show.value("direct, too large", () -> ByteBuffer.allocateDirect(9 << 20));
        Show.action("direct, dropped buffers are reclaimed", () -> { for (int i = 0; i < 30; i++) ByteBuffer.allocateDirect(1 << 20); });
    }
}
