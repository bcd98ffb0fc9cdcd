// flags: -Xmx64m
import module java.base;

/** Frames that collections have left stale are healed before a return, an exception or a native call gets back to them. */
public class DeepStacks {
    record Cell(int value, Cell above) {}

    @SuppressWarnings("serial")
    static class Thrown extends RuntimeException {
        final int catcher;
        Thrown(int catcher) { super(null, null, false, false); this.catcher = catcher; }
    }

    static void collect() {
        Show.churn(256);
        System.gc();
    }

    static long returning(int depth, Cell above) {
        Cell own = new Cell(depth, above);
        long below = depth == 0 ? 0 : returning(depth - 1, own);
        if (depth % 1000 == 0) collect();
        return below + own.value + (own.above == above ? 1 : 0);
    }

    static long throwing(int depth) {
        Cell own = new Cell(depth, null);
        try {
            synchronized (own) {
                if (depth > 0) return throwing(depth - 1) + own.value;
                collect();
                throw new Thrown(700);
            }
        } catch (Thrown thrown) {
            if (thrown.catcher != depth) throw thrown;
            collect();
            if (depth < 2000) throw new Thrown(depth + 700);
            return own.value + (Thread.holdsLock(own) ? -1 : 0);
        }
    }

    /** Each level goes through the VM's own frames. */
    static long throughWalks(int depth) {
        Cell own = new Cell(depth, null);
        if (depth % 10 == 0) collect();
        return depth == 0 ? 0 : StackWalker.getInstance().walk(frames -> throughWalks(depth - 1) + frames.limit(1).count()) + own.value;
    }

    public static void main(String[] args) throws Throwable {
        Show.line("returning", returning(3000, null));
        Show.line("throwing", throwing(2500));
        Show.line("through native frames", throughWalks(30));
        Show.whileCollecting(() -> Show.parallel(3, () -> {
            if (returning(2000, null) + throwing(2500) != 2_925_301) throw new AssertionError();
        }));
    }
}
