// flags: -Xmx512m -Djdk.virtualThreadScheduler.parallelism=2 -Djdk.virtualThreadScheduler.maxPoolSize=2
import module java.base;

/** Virtual threads in large numbers, with monitors, deep stacks, blocking I/O and scoped values, on two carriers. */
public class VirtualThreads {
    static final ScopedValue<Integer> ID = ScopedValue.newInstance();
    static final ThreadLocal<Integer> LOCAL = new ThreadLocal<>();
    static int arrived;

    /** Sleeps where the stack cannot be unmounted. */
    static class Pinned {
        static final boolean VIRTUAL = Thread.currentThread().isVirtual();
        static { Show.task(() -> Thread.sleep(5)).run(); }
    }

    /** A body for one of many threads. */
    interface Numbered { long run(int id) throws Throwable; }

    static Thread start(Show.Action action) { return Thread.startVirtualThread(Show.task(action)); }

    static long sumOver(int threads, Numbered body) throws InterruptedException {
        LongAdder sum = new LongAdder();
        for (Thread thread : IntStream.range(0, threads).mapToObj(id -> start(() -> sum.add(body.run(id)))).toList()) thread.join();
        return sum.sum();
    }

    static long deep(int depth, double real, long[] cell) {
        long[] own = {depth};
        if (depth % 100 == 0) Thread.yield();
        return depth == 0 ? cell[0] : deep(depth - 1, real + 0.5, own) + own[0] + cell[0] + (long) real;
    }

    static int endless(int n) { return endless(n + 1) + 1; }

    static void parkHere() { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); }

    static void monitors() throws Exception {
        Object gate = new Object();
        Show.line("more waiters than carriers", sumOver(500, id -> {
            synchronized (gate) {
                synchronized (gate) {
                    if (++arrived == 500) gate.notifyAll();
                    while (arrived < 500) gate.wait();
                }
                Thread.yield();
                return Thread.holdsLock(gate) ? 1 : 0;
            }
        }));
        CountDownLatch all = new CountDownLatch(200);
        Show.line("parked while holding a monitor", sumOver(200, id -> {
            synchronized (new Object()) {
                all.countDown();
                all.await();
                return 1;
            }
        }));
        Thread blocked;
        synchronized (gate) {
            blocked = start(() -> { synchronized (gate) { Show.action("interrupted wait", () -> { while (true) gate.wait(60_000); }); } });
            Show.line("blocked", Show.await(blocked, Thread.State.BLOCKED));
        }
        Show.line("waiting", Show.await(blocked, Thread.State.TIMED_WAITING));
        blocked.interrupt();
        blocked.join();
    }

    static long sockets() throws Exception {
        InetAddress loopback = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
        try (ServerSocket server = new ServerSocket(0, 100, loopback)) {
            return sumOver(40, id -> {
                try (Socket socket = id < 20 ? server.accept() : new Socket(loopback, server.getLocalPort())) {
                    socket.getOutputStream().write(id);
                    return socket.getInputStream().read();
                }
            });
        }
    }

    public static void main(String[] args) throws Throwable {
        CountDownLatch everyone = new CountDownLatch(100_000);
        Show.line("100000 alive at once", sumOver(100_000, id -> {
            int[] mine = {id};
            everyone.countDown();
            everyone.await();
            return mine[0];
        }));
        monitors();
        Show.whileCollecting(() -> Show.line("deep stacks under collection", sumOver(200, id -> deep(600, id, new long[] {id}))));
        Show.line("identity, locals and scoped values follow the thread", sumOver(200, id -> ScopedValue.where(ID, id).call(() -> {
            Thread self = Thread.currentThread();
            LOCAL.set(id);
            int good = 0;
            for (int i = 0; i < 50; i++) {
                good += ScopedValue.where(ID, -1).call(() -> { Thread.yield(); return ID.get() + 1; });
                if (self == Thread.currentThread() && LOCAL.get() == id && ID.get() == id) good++;
            }
            return good;
        })));
        Show.line("scoped value on a platform thread",
                Show.all(ScopedValue.where(ID, 1).call(() -> { System.gc(); return ID.get(); }), ID.isBound()));
        Show.line("sockets", sockets());
        start(() -> {
            Show.line("pinned in an initializer", Pinned.VIRTUAL);
            Show.value("stack overflow", () -> endless(0));
            Thread.sleep(1);
            Show.line("no carrier frames", Stream.of(new Throwable().getStackTrace()).noneMatch(f -> f.getClassName().contains("ForkJoin")));
        }).join();
        Thread parked = start(VirtualThreads::parkHere);
        Show.await(parked, Thread.State.WAITING);
        Show.line("unmounted trace", Stream.of(parked.getStackTrace()).limit(4).map(StackTraceElement::getMethodName).toList());
        parked.interrupt();
        parked.join();
        Show.line("finished", Show.all(parked.getState(), parked.isInterrupted(), parked.getStackTrace()));
    }
}
