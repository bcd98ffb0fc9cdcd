import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.concurrent.CountDownLatch;

/** Optimized code must notice what it took for granted changing, also in frames that are running or blocked. */
public class Assumptions {
    static final int WARM = 30_000;

    abstract static class Task {
        abstract int compute();
    }

    /** The method being final says nothing of its class's siblings. */
    static class Only extends Task {
        @Override final int compute() { return 1; }
    }

    static class Sibling extends Task {
        @Override int compute() { return 2; }
    }

    interface Greeter {
        default int greet() { return 1; }
    }

    interface Louder extends Greeter {
        @Override default int greet() { return 2; }
    }

    static class Quiet implements Greeter {}

    /** Displaces the default method without overriding it. */
    static class Loud extends Quiet implements Louder {}

    static class Base {
        int value() { return 1; }
    }

    static class Derived extends Base {
        @Override int value() { return 2; }
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();
    static final CountDownLatch SPINNING = new CountDownLatch(1);
    static volatile Base current = new Base();

    /** By name, so that verifying this class loads nothing. */
    static Object make(String name) throws ReflectiveOperationException {
        return Class.forName("Assumptions$" + name).getDeclaredConstructor().newInstance();
    }

    static int compute(Task task) { return task.compute(); }
    static int greet(Quiet greeter) { return greeter.greet(); }
    static int target() throws Throwable { return (int) INVOKER.invokeExact(); }

    static void spin() {
        for (int round = 0; current.value() == 1; round++) {
            if (round == 10 * WARM) SPINNING.countDown();
        }
    }

    public static void main(String[] args) throws Throwable {
        Task only = (Task) make("Only");
        Quiet quiet = new Quiet();
        int sum = 0;
        for (int i = 0; i < WARM; i++) sum += compute(only) + greet(quiet) + target();
        Show.line("before", sum);
        Show.line("a sibling", compute((Task) make("Sibling")));
        Show.line("another default", greet((Quiet) make("Loud")));
        SITE.setTarget(MethodHandles.constant(int.class, 2));
        Show.line("another target", target());

        Thread spinner = Thread.ofPlatform().start(Assumptions::spin);
        SPINNING.await();
        current = (Base) make("Derived");
        spinner.join();
        Show.line("a running loop", "ended");
    }
}
