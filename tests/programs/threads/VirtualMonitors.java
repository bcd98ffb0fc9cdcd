// flags: -Xmx128m -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import module java.base;

/** Virtual threads at monitors, on one carrier, which any of them would starve by keeping it. */
public class VirtualMonitors {
    static final Object GATE = new Object();
    static long total;
    static int items;

    /** Enters the gate where the thread can't unmount. */
    static class Pinned {
        static { synchronized (GATE) { total++; } }
        static void touch() {}
    }

    static Thread start(Show.Action action) { return Thread.startVirtualThread(Show.task(action)); }

    static void joinAll(Stream<Thread> threads) throws InterruptedException { for (Thread thread : threads.toList()) thread.join(); }

    static synchronized void add(long amount, int repeats) {
        long before = total;
        if (repeats > 0) add(0, repeats - 1);
        Thread.yield();
        total = before + amount;
    }

    static void take() throws InterruptedException {
        synchronized (GATE) {
            while (items == 0) GATE.wait(1);
            items--;
        }
    }

    public static void main(String[] args) throws Throwable {
        Show.Action adding = () -> { for (int i = 0; i < 100; i++) add(i, i % 3); };
        Show.whileCollecting(() -> joinAll(IntStream.range(0, 30).mapToObj(id -> id % 10 == 0 ? Show.start(adding) : start(adding))));
        Show.line("with platform threads", total);

        List<Thread> takers = IntStream.range(0, 50).mapToObj(_ -> start(() -> { for (int i = 0; i < 20; i++) take(); })).toList();
        for (int i = 0; i < 1000; i++) synchronized (GATE) { items++; GATE.notify(); }
        joinAll(takers.stream());
        Show.line("timeouts racing notifications", items);

        Thread unmounted, pinned;
        synchronized (GATE) {
            unmounted = start(() -> { synchronized (GATE) { total++; } });
            Show.await(unmounted, Thread.State.BLOCKED);
            pinned = start(Pinned::touch);
            Show.line("the carrier queues behind", Show.await(pinned, Thread.State.BLOCKED));
            total = 0;
        }
        joinAll(Stream.of(unmounted, pinned));
        Show.line("both entered", total);

        Thread waiter = start(() -> {
            synchronized (GATE) {
                try {
                    while (true) GATE.wait();
                } catch (InterruptedException interrupted) {
                    Show.line("thrown in", Stream.of(interrupted.getStackTrace()).limit(3).map(StackTraceElement::getMethodName).toList());
                    Show.line("holds the lock, is interrupted", Show.all(Thread.holdsLock(GATE), Thread.interrupted()));
                }
            }
        });
        Show.await(waiter, Thread.State.WAITING);
        synchronized (GATE) {
            waiter.interrupt();
            Show.line("interrupted while the lock is taken", Show.await(waiter, Thread.State.BLOCKED));
        }
        waiter.join();
        start(() -> Show.action("wait without the lock", GATE::wait)).join();
    }
}
