// run: | -Xms512m -Xmx512m | rate=100000

import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/**
 * 2,000 platform threads are parked under 200 frames each, and each frame holds the only reference to an object,
 * while requests allocate. Shows the cost of scanning roots and of visiting every thread.
 */
public class Threads {
    private static final int THREADS = 2_000, DEPTH = 200;
    private static final CountDownLatch parked = new CountDownLatch(THREADS);
    private static final Semaphore finish = new Semaphore(0);

    private static long descend(int depth, long seed) {
        if (depth == 0) {
            parked.countDown();
            finish.acquireUninterruptibly();
            return seed;
        }
        byte[] held = OpenLoop.payload(64 + depth, seed);
        return OpenLoop.mix(descend(depth - 1, seed + 1), Arrays.hashCode(held));
    }

    public static void main(String[] args) throws InterruptedException {
        long[] sums = new long[THREADS];
        Thread[] threads = new Thread[THREADS];
        Arrays.setAll(threads, i -> Thread.ofPlatform().daemon().start(() -> sums[i] = descend(DEPTH, (long) i * DEPTH)));
        parked.await();

        byte[][] recent = new byte[50_000][];
        new OpenLoop(args).run(thread -> request -> {
            recent[(int) (request % recent.length)] = OpenLoop.payload(200, request);
            return OpenLoop.scratch(5 << 10, request);
        });

        finish.release(THREADS);
        for (Thread thread : threads) thread.join();
        System.out.println("stacks " + Arrays.hashCode(sums) + ", recent " + Arrays.deepHashCode(recent));
    }
}
