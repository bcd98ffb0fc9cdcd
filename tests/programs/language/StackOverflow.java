import module java.base;

/** Stack overflow is an ordinary, repeatable error that releases monitors and runs finally blocks. */
public class StackOverflow {
    static final Object LOCK = new Object();
    static int entered, left;

    /** Overflows while it is being initialized. */
    static class Doomed {
        static int value = plain(0);
    }

    static int plain(int n) { return plain(n + 1) + 1; }

    static double wide(long a, double b, long c, double d, Object e, long f, double g, long h, Object i, long j) {
        return wide(c, d, f, g, i, h, b, j, e, a) + a + b + c + d + f + g + h + j;
    }

    static synchronized void lockedMethod() { lockedMethod(); }

    static void lockedBlock(Object own) {
        synchronized (LOCK) {
            synchronized (own) {
                lockedBlock(new Object());
            }
        }
    }

    static void counted() {
        entered++;
        try {
            counted();
        } finally {
            left++;
        }
    }

    static int recoverAtTheBottom() {
        try {
            return recoverAtTheBottom();
        } catch (StackOverflowError e) {
            return new int[] {7}.clone()[0];
        }
    }

    static Object allocating(Object chain) { return allocating(new Object[] {chain, new long[8]}); }

    public static void reflective(Method self) throws Throwable {
        try {
            self.invoke(null, self);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    static void handled(MethodHandle self) throws Throwable { self.invokeExact(self); }

    /** Nothing has made its loader look for the catch type before the overflow. */
    public static class Unprepared {
        static int dive() { return dive() + 1; }

        public static Object run() {
            try {
                return dive();
            } catch (Throwable thrown) {
                return "caught";
            }
        }
    }

    static int bounded(int n) { return n == 0 ? 0 : bounded(n - 1) + 1; }

    static long nested(int n, long a, Object b) { return n == 0 ? 0 : 1 + Math.max(a, Math.max(a, nested(n - 1, a, b))); }

    static void suite(String where) throws Exception {
        Method method = StackOverflow.class.getMethod("reflective", Method.class);
        MethodHandle handle = MethodHandles.lookup()
                .findStatic(StackOverflow.class, "handled", MethodType.methodType(void.class, MethodHandle.class));
        List<Object> cycle = new ArrayList<>();
        cycle.add(List.of(cycle));
        Show.hot(where + " plain", 20, () -> plain(0));
        Show.hot(where + " wide frames", 10, () -> wide(1, 2, 3, 4, LOCK, 5, 6, 7, LOCK, 8));
        Show.hot(where + " synchronized method", 3, () -> { lockedMethod(); return 0; });
        Show.hot(where + " synchronized block", 3, () -> { lockedBlock(LOCK); return 0; });
        Show.line(where + " holds", Show.all(Thread.holdsLock(LOCK), Thread.holdsLock(StackOverflow.class)));
        Show.hot(where + " finally", 3, () -> Show.all(Show.outcome(() -> { counted(); return 0; }), entered == left));
        Show.hot(where + " handler at the bottom", 5, StackOverflow::recoverAtTheBottom);
        Show.hot(where + " allocating", 5, () -> allocating(null));
        Show.hot(where + " library", 3, cycle::hashCode);
        Show.action(where + " reflection", () -> reflective(method));
        Show.action(where + " method handle", () -> handled(handle));
        Show.value(where + " usable afterwards", () -> bounded(500));
    }

    public static void main(String[] args) throws Exception {
        suite("main");
        Thread.ofPlatform().stackSize(256 << 10).start(Show.task(() -> suite("small stack"))).join();
        Thread.ofPlatform().stackSize(256 << 20).start(() -> Show.value("large stack", () -> bounded(300_000))).join();
        Show.value("default stack holds 5000 frames", () -> bounded(5000));
        Show.value("and 5500 with operands", () -> nested(5500, 0, LOCK));
        Show.value("catch type needs loading", new Show.Loader().copy(Unprepared.class).bind("StackOverflow$Unprepared", "run"));
        Show.value("in an initializer", () -> Doomed.value);
        Show.value("after that", () -> Doomed.value);
        try {
            plain(0);
        } catch (StackOverflowError e) {
            Show.line("error", Show.all(e.getMessage(), e.getStackTrace().length, e.getStackTrace()[5].getMethodName()));
        }
    }
}
