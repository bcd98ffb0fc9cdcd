import module java.base;

/** Starting and switching threads, and monitors that they share. */
final class Threading {
    private static final Object LOCK = new Object();
    private static long shared;

    static final List<Feature> FEATURES = List.of(
            new Feature("start a thread", "thread", 100,
                    count -> Feature.repeat(count, _ -> joined(Thread.ofPlatform(), 1, () -> {}))),
            new Feature("start many threads at once", "thread", 100,
                    count -> () -> gathered(Thread.ofPlatform(), count)),
            new Feature("start a virtual thread", "thread", 5_000,
                    count -> () -> joined(Thread.ofVirtual(), count, () -> {})),
            new Feature("park many virtual threads", "thread", 5_000,
                    count -> () -> gathered(Thread.ofVirtual(), count)),
            new Feature("yield a virtual thread", "call", 20_000,
                    count -> shared(Thread.ofVirtual(), 4, count, Thread::yield)),
            new Feature("wait and notify, virtual", "call", 5_000,
                    count -> shared(Thread.ofVirtual(), 2, count, Threading::handOver)),
            new Feature("wait and notify", "call", 500,
                    count -> shared(Thread.ofPlatform(), 2, count, Threading::handOver)),
            new Feature("contended monitor", "call", 100_000,
                    count -> shared(Thread.ofPlatform(), 4, count, Threading::bump)),
            new Feature("hold many monitors", "monitor", 300, count -> () -> nest(count)),
            Feature.calls("notify with no waiter", 100_000, _ -> notifyNobody()));

    private static long joined(Thread.Builder builder, int count, Runnable body) throws InterruptedException {
        for (Thread thread : Stream.generate(() -> builder.start(body)).limit(count).toList()) thread.join();
        return count;
    }

    /** No thread ends until all have started. */
    private static long gathered(Thread.Builder builder, int count) throws InterruptedException {
        CountDownLatch missing = new CountDownLatch(count);
        return joined(builder, count, () -> {
            missing.countDown();
            await(missing);
        });
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Divides {@code count} calls among some threads. */
    private static Feature.Work shared(Thread.Builder builder, int threads, int count, Runnable body) {
        return () -> joined(builder, threads, () -> {
            for (int index = 0; index < count / threads; index++) body.run();
        });
    }

    private static void bump() {
        synchronized (LOCK) {
            shared++;
        }
    }

    private static long notifyNobody() {
        synchronized (LOCK) {
            LOCK.notifyAll();
            return ++shared;
        }
    }

    private static long nest(int depth) {
        synchronized (Feature.sink = new Object()) {
            return depth == 0 ? 0 : nest(depth - 1) + 1;
        }
    }

    /** Of each two callers, the first waits for the second. */
    private static void handOver() {
        synchronized (LOCK) {
            long mine = ++shared;
            LOCK.notify();
            try {
                while (mine % 2 == 1 && shared == mine) LOCK.wait();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
