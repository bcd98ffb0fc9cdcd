// flags: --add-opens java.base/jdk.internal.vm=ALL-UNNAMED
import module java.base;

/** The JDK's internal continuations, which some libraries use for generators. */
public class Continuations {
    static final MethodHandle SCOPE, NEW, RUN, YIELD, IS_DONE, TRACE, PIN, UNPIN;

    static {
        try {
            Class<?> type = Class.forName("jdk.internal.vm.Continuation"), scope = Class.forName("jdk.internal.vm.ContinuationScope");
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(type, MethodHandles.lookup());
            SCOPE = lookup.unreflectConstructor(scope.getConstructor(String.class));
            NEW = lookup.unreflectConstructor(type.getConstructor(scope, Runnable.class));
            RUN = lookup.unreflect(type.getMethod("run"));
            YIELD = lookup.unreflect(type.getMethod("yield", scope));
            IS_DONE = lookup.unreflect(type.getMethod("isDone"));
            TRACE = lookup.unreflect(type.getMethod("getStackTrace"));
            PIN = lookup.unreflect(type.getMethod("pin"));
            UNPIN = lookup.unreflect(type.getMethod("unpin"));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    static Object outer, inner;

    static class Initializing {
        static { Show.message("in an initializer", () -> YIELD.invoke(outer)); }
        static void touch() {}
    }

    static Object of(Object scope, Show.Action body) throws Throwable { return NEW.invoke(scope, Show.task(body)); }

    static Object failingAfter(Show.Action body) throws Throwable {
        return NEW.invoke(inner, (Runnable) () -> {
            Show.task(body).run();
            throw new Error("from the oldest frame");
        });
    }

    static void count(int from, List<Integer> out) throws Throwable {
        if (from > 0) count(from - 1, out);
        out.add(from);
        YIELD.invoke(outer);
    }

    public static void main(String[] args) throws Throwable {
        outer = SCOPE.invoke("outer");
        inner = SCOPE.invoke("inner");

        List<Integer> numbers = new ArrayList<>();
        Object generator = of(outer, () -> count(40, numbers));
        RUN.invoke(generator);
        Show.line("suspended frames", Stream.of((StackTraceElement[]) TRACE.invoke(generator)).filter(f -> f.getMethodName().equals("count")).count());
        while (!(boolean) IS_DONE.invoke(generator)) Show.start(() -> { Show.churn(64); RUN.invoke(generator); }).join();
        Show.line("resumed on other threads", numbers);
        Show.message("after the end", () -> RUN.invoke(generator));

        List<String> steps = new ArrayList<>();
        Object nesting = of(outer, () -> {
            Object nested = of(inner, () -> {
                steps.add("inner");
                YIELD.invoke(outer);
                steps.add("inner again");
                YIELD.invoke(inner);
            });
            RUN.invoke(nested);
            steps.add("outer");
        });
        for (; !(boolean) IS_DONE.invoke(nesting); steps.add("main")) RUN.invoke(nesting);
        Show.line("nested", steps);

        RUN.invoke(of(outer, () -> {
            Show.message("thrown at the start", () -> RUN.invoke(failingAfter(() -> {})));
            Object failing = failingAfter(() -> YIELD.invoke(inner));
            RUN.invoke(failing);
            Show.message("thrown after a yield", () -> RUN.invoke(failing));
            Show.line("ended by that", IS_DONE.invoke(failing));
            YIELD.invoke(outer);
            Show.line("resumed", "by mistake");
        }));

        RUN.invoke(of(outer, () -> {
            Initializing.touch();
            PIN.invoke();
            Show.message("in a critical section", () -> YIELD.invoke(outer));
            UNPIN.invoke();
            Show.action("one unpin too many", () -> UNPIN.invoke());
        }));
    }
}
