import module java.base;

/** What triggers class initialization, in which order, what failure leaves behind, and how threads wait for it. */
public class ClassInitialization {
    static final List<String> LOG = Collections.synchronizedList(new ArrayList<>());
    static final CountDownLatch STARTED = new CountDownLatch(1), PROCEED = new CountDownLatch(1);

    static int note(String event) {
        LOG.add(event);
        return 1;
    }

    interface Plain { int PLAIN = note("Plain"); }
    interface Defaulted { int DEFAULTED = note("Defaulted"); default void run() {} }
    interface Between extends Defaulted { int BETWEEN = note("Between"); }
    interface Second { int SECOND = note("Second"); private void hidden() {} }
    interface Top { int TOP = note("Top"); default void run() {} }
    interface Bottom extends Top { int BOTTOM = note("Bottom"); }
    static class Base { static int inherited = note("Base"); static void call() {} }
    static class Derived extends Base implements Plain, Between, Second { static final int CONSTANT = 5; static { note("Derived"); } }
    static class ByHandle { static int field = note("ByHandle"); static void call() {} }
    static class ByField { static int field = note("ByField"); }
    static class ByName { static { note("ByName"); } }
    static class ByStore { static int field = note("ByStore"); }
    static class ByNew { static { note("ByNew"); } ByNew(int argument) {} }
    static class Egg { static int value = Hen.value + 1; }
    static class Hen { static int value = Egg.value + 10; }
    static class Parent { static final Child FIRST = new Child(); }
    static class Child extends Parent { static String name = "set"; final String seen = name; }
    static class Throws { static int value = Integer.parseInt("x"); }
    static class BelowThrows extends Throws { static int own = note("BelowThrows"); }
    static class Errs { static int value; static { if (value == 0) throw new AssertionError("as is"); } }

    /** Leaks an instance and then fails. */
    static class Leaks implements IntSupplier {
        static int value = 3;
        static { leaked = new Leaks(); if (value == 3) throw new IllegalStateException(); }
        public int getAsInt() { return value; }
        @Override public String toString() { return "instance methods still run"; }
    }

    /** Stays in its initializer until told to go on, then fails or completes. */
    static class Slow {
        static int value = 1;
        static {
            STARTED.countDown();
            Show.task(PROCEED::await).run();
            value = 2;
        }
    }

    static class Raced { static final int VALUE = RUNS.incrementAndGet(); }

    static final AtomicInteger RUNS = new AtomicInteger();
    static IntSupplier leaked;

    static void step(String label, Show.Value value) {
        Show.line(label, Show.all(Show.outcome(value), LOG.toString()));
        LOG.clear();
    }

    public static void main(String[] args) throws Throwable {
        Object other = "text";
        step("no trigger", () -> Show.all(Derived.CONSTANT, Derived.class, new Derived[1][1], other instanceof Derived,
                Derived.class.getDeclaredMethods().length, Class.forName("[LClassInitialization$Derived;")));
        step("inherited static", () -> { Derived.call(); return Derived.inherited; });
        step("interfaces with bodies", () -> new Derived() != null);
        step("interface field", () -> Derived.PLAIN);
        step("interface skips its parents", () -> Bottom.BOTTOM);
        MethodHandle handle = MethodHandles.lookup().findStatic(ByHandle.class, "call", MethodType.methodType(void.class));
        Field field = ByField.class.getDeclaredField("field");
        step("after lookups", () -> Class.forName("ClassInitialization$ByName", false, Show.class.getClassLoader()));
        step("handle call", handle::invoke);
        step("reflective read", () -> field.get(null));
        step("forName", () -> Class.forName("ClassInitialization$ByName"));
        step("store after its value", () -> ByStore.field = note("value"));
        step("new before its arguments", () -> new ByNew(note("argument")) != null);
        step("cycle", () -> Show.all(Egg.value, Hen.value));
        step("instance before its class is ready", () -> Show.all(new Child().seen, Parent.FIRST.seen));
        try {
            Show.all(BelowThrows.own);
        } catch (ExceptionInInitializerError e) {
            Show.line("first failure", Show.all(e.getMessage(), e.getCause()));
        }
        Show.message("second failure", () -> Show.all(Throws.value));
        try {
            new Throws();
        } catch (NoClassDefFoundError e) {
            Show.line("remembers why", e.getCause().getClass());
        }
        Show.hot("subclass of a failed class", 6000, () -> BelowThrows.own);
        Show.message("errors are not wrapped", () -> Show.all(Errs.value));
        Show.value("leaking", () -> Leaks.value);
        Show.value("leaked", () -> leaked.toString());
        Show.value("forName of a failed class", () -> Class.forName("ClassInitialization$Leaks"));

        Thread initializer = Show.start(() -> Show.all(Slow.value));
        STARTED.await();
        Object[] seen = new Object[2];
        Thread waiter = Show.start(() -> { seen[0] = Slow.value; seen[1] = Thread.interrupted(); });
        Thread.sleep(100);
        synchronized (Slow.class) {
            Show.line("the class's own monitor is free", true);
        }
        waiter.interrupt();
        waiter.join(100);
        Show.line("waiter ignores interrupts", waiter.isAlive());
        PROCEED.countDown();
        initializer.join();
        waiter.join();
        Show.line("waiter saw", seen);
        CyclicBarrier gate = new CyclicBarrier(8);
        AtomicInteger sum = new AtomicInteger();
        Show.parallel(8, () -> { gate.await(); sum.addAndGet(Raced.VALUE); });
        Show.line("runs once", Show.all(RUNS, sum));
    }
}
