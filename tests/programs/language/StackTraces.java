import module java.base;

/** Handler search, finally, suppression, and what stack traces and StackWalker show of interpreted and inlined frames. */
@SuppressWarnings({"serial", "try"})
public class StackTraces {
    /** An exception whose constructors must not appear in its own trace. */
    static class Failure extends RuntimeException {
        Failure() { this("failed"); }
        Failure(String text) { super(text); }
    }

    /** An exception that overrides the method which records the trace. */
    static class Refilled extends Failure {
        @Override public Throwable fillInStackTrace() { return super.fillInStackTrace(); }
    }

    /** Makes an exception inside an unrelated constructor and a static initializer. */
    static class Holder {
        static final Throwable AT_INIT = new Failure();
        final Throwable made = new Failure();
    }

    static List<String> frames(Throwable thrown, int count) {
        return Stream.of(thrown.getStackTrace()).limit(count).map(StackTraceElement::toString).toList();
    }

    static int leaf(int x) {
        if (x < 0) throw new Failure();
        return 100 / x;
    }

    static int middle(int x) { return leaf(x) + 1; }

    static synchronized int outer(int x) {
        return middle(x)
                + middle(x - 1);
    }

    static Throwable caught(Show.Action action) {
        try {
            action.run();
            return null;
        } catch (Throwable thrown) {
            return thrown;
        }
    }

    static int unwind(int x, int[] log) {
        long kept = x * 3L;
        try {
            try {
                kept++;
                return outer(x);
            } catch (ArithmeticException e) {
                kept += 10;
                throw new IllegalStateException(e);
            } finally {
                log[0] += (int) kept;
            }
        } catch (Failure | IllegalStateException e) {
            return e instanceof Failure ? -1 : -2;
        } finally {
            log[0] *= 2;
        }
    }

    static Throwable deep(int depth) { return depth == 0 ? new Failure() : deep(depth - 1); }

    static Object walkDeep(int depth) {
        return depth > 0 ? walkDeep(depth - 1) : StackWalker.getInstance().walk(s -> s.filter(f -> f.getMethodName().equals("walkDeep")).count());
    }

    public static Object walk() {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).walk(frames -> frames.limit(2)
                .map(f -> List.of(f.getDeclaringClass(), f.getMethodName(), f.getDescriptor(), f.getLineNumber(), f.getByteCodeIndex()))
                .toList());
    }

    public static Object caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }

    public static void main(String[] args) throws Throwable {
        Show.line("cold", frames(caught(() -> outer(-1)), 5));
        for (int i = 0; i < 10 * Show.HOT; i++) outer(i + 2);
        Show.line("first implicit throw in hot code", frames(caught(() -> outer(1)), 5));
        Show.hot("explicit throw", 6000, () -> frames(caught(() -> outer(-1)), 3));
        for (int x : new int[] {5, 1, -1}) Show.hot("unwind " + x, 6000, () -> { int[] log = {0}; return Show.all(unwind(x, log), log); });
        Show.line("lock released", !Thread.holdsLock(StackTraces.class));
        Show.line("overridden fillInStackTrace", frames(new Refilled(), 1));
        Show.line("other constructors stay", frames(new Holder().made, 2));
        Show.line("initializer", frames(Holder.AT_INIT, 2));
        Show.line("refilled", frames(deep(3).fillInStackTrace(), 2));
        Show.line("trace is capped", deep(1500).getStackTrace().length);
        Show.line("native frame", frames(caught(() -> new Object().notify()), 2));
        StackTraceElement library = caught(() -> Integer.parseInt("x")).getStackTrace()[0];
        StackTraceElement own = new Failure().getStackTrace()[0];
        Show.line("modules and loaders", Show.all(library.getModuleName(), library.getClassLoaderName(), own.getClassLoaderName()));
        Show.line("own thread", Stream.of(Thread.currentThread().getStackTrace()).map(StackTraceElement::getMethodName).toList());
        Show.message("class cast", () -> Show.all((Runnable) (Object) "text"));
        Show.message("class cast across modules", () -> Show.all((String) (Object) new Holder()));
        Throwable primary = caught(() -> {
            try (AutoCloseable a = () -> leaf(-1); AutoCloseable b = () -> { throw new IOException("b"); }) {
                throw new Error("body", new Failure());
            }
        });
        primary.printStackTrace(System.out);

        MethodHandle handle = MethodHandles.lookup().findStatic(StackTraces.class, "walk", MethodType.methodType(Object.class));
        Method reflected = StackTraces.class.getMethod("caller");
        Show.hot("walk", 2000, () -> walk());
        Show.hot("walk hides handle frames", 2000, () -> (Object) handle.invokeExact());
        Show.hot("caller skips reflection", 2000, () -> reflected.invoke(null));
        Show.value("caller skips a method reference", StackTraces::caller);
        Show.hot("walk in batches", 20, () -> walkDeep(700));
        Show.value("stream used after its walk", () -> StackWalker.getInstance().walk(frames -> frames).count());
        Thread sleeper = Show.start(() -> { synchronized (own) { while (true) own.wait(); } });
        Show.await(sleeper, Thread.State.WAITING);
        Show.line("other thread", Stream.of(sleeper.getStackTrace()).map(f -> f.getClassName() + "." + f.getMethodName()).toList());
        Show.line("all threads", Thread.getAllStackTraces().containsKey(sleeper));
    }
}
