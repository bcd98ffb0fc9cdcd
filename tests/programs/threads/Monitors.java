// flags: -Xmx64m
import module java.base;

/** Monitors, wait and notify, interrupts, parking and thread states. */
public class Monitors {
    static int counter, turn;
    static volatile boolean stop;

    static void nested(Object lock, int depth, Show.Action innermost) throws Throwable {
        synchronized (lock) {
            if (depth == 0) innermost.run();
            else nested(lock, depth - 1, innermost);
        }
    }

    static void interrupted(String label, Thread.State state, Show.Action blocking) throws Exception {
        Object[] result = new Object[2];
        Thread thread = Show.start(() -> {
            result[0] = Show.outcome(() -> { blocking.run(); return "returned"; });
            result[1] = Thread.currentThread().isInterrupted();
        });
        Thread.State seen = Show.await(thread, state);
        thread.interrupt();
        thread.join();
        Show.line(label, Show.all(seen, result));
    }

    static void handOver() throws Throwable {
        Object lock = new Object();
        boolean[] go = {false};
        Thread waiter = Show.start(() -> nested(lock, 300, () -> { while (!go[0]) Show.outcome(() -> { lock.wait(); return 0; }); }));
        Show.line("wait releases every level", Show.await(waiter, Thread.State.WAITING));
        System.gc();
        synchronized (lock) {
            go[0] = true;
            lock.notify();
            Show.line("notified but locked out", Show.await(waiter, Thread.State.BLOCKED));
            waiter.interrupt();
            Thread.sleep(20);
            Show.line("an interrupt does not get it in", waiter.isAlive());
        }
        waiter.join();
        Show.line("afterwards", Show.all(waiter.getState(), Thread.holdsLock(lock)));
        Thread brief = new Thread(() -> {});
        synchronized (brief) {
            brief.start();
            while (brief.isAlive()) brief.wait();
        }
        Show.action("second start", brief::start);
    }

    static void contention() throws Throwable {
        Object[] locks = {new Object(), new int[0], Monitors.class, "literal"};
        int[] counts = new int[locks.length];
        Show.parallel(4, () -> {
            for (int i = 0; i < 100_000; i++) {
                synchronized (locks[i & 3]) {
                    counts[i & 3]++;
                }
            }
        });
        Show.line("contended counts", counts);
        Object baton = new Object();
        AtomicInteger seats = new AtomicInteger();
        Show.parallel(3, () -> {
            int seat = seats.getAndIncrement();
            for (int i = 0; i < 500; i++) {
                synchronized (baton) {
                    while (turn != seat) baton.wait();
                    counter++;
                    turn = (turn + 1) % 3;
                    baton.notifyAll();
                }
            }
        });
        Show.line("turns taken", counter);
    }

    public static void main(String[] args) throws Throwable {
        Object lock = new Object();
        Show.message("wait without the lock", lock::wait);
        Show.message("notifyAll without the lock", lock::notifyAll);
        Show.action("negative timeout", () -> nested(lock, 0, () -> lock.wait(-1)));
        Show.action("timed wait", () -> nested(lock, 2, () -> lock.wait(1, 1)));
        Show.action("holdsLock(null)", () -> Thread.holdsLock(null));
        Show.hot("a throw unlocks", 6000, () -> Show.all(Show.outcome(() -> { nested(lock, 2, () -> { throw new Error(); }); return 0; }),
                Thread.holdsLock(lock)));
        Show.hot("a local lock is still held", () -> { Object local = new Object(); synchronized (local) { return Thread.holdsLock(local); } });
        Thread.currentThread().interrupt();
        Show.message("interrupted before sleep(0)", () -> Thread.sleep(0));
        Thread.currentThread().interrupt();
        LockSupport.park();
        Show.action("interrupted before wait", () -> nested(lock, 0, lock::wait));
        LockSupport.unpark(Thread.currentThread());
        Thread.sleep(1);
        LockSupport.park();
        LockSupport.parkUntil(1);
        Show.line("the permit outlives a sleep", Thread.interrupted());
        Thread main = Thread.currentThread();
        interrupted("wait", Thread.State.WAITING, () -> nested(lock, 1, () -> { while (true) lock.wait(); }));
        interrupted("longest wait", Thread.State.TIMED_WAITING, () -> nested(lock, 1, () -> { while (true) lock.wait(Long.MAX_VALUE); }));
        interrupted("longest sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupted("join", Thread.State.WAITING, main::join);
        interrupted("longest park", Thread.State.TIMED_WAITING, () -> {
            while (!Thread.currentThread().isInterrupted()) LockSupport.parkNanos(Long.MAX_VALUE);
        });
        handOver();
        Show.whileCollecting(Monitors::contention);
        Thread spinner = Show.start(() -> { while (!stop) { } });
        Thread.sleep(100);
        System.gc();
        stop = true;
        spinner.join();
        Show.line("an empty loop lets the collector in", spinner.getState());
    }
}
