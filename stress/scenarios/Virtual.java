// run: | -Xms1g -Xmx1g | rate=50000 seconds=6 collect=1

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/**
 * 200,000 virtual threads are parked under ten frames that hold references. One request in 25 wakes one of them,
 * which replaces what its top frame holds and parks again, so old stacks keep gaining young objects.
 */
public class Virtual {
    private static final int THREADS = 200_000, DEPTH = 10;
    private static final CountDownLatch parked = new CountDownLatch(THREADS);

    private final Semaphore mail = new Semaphore(0);
    private final Thread thread;
    private volatile int total = -1; // how many messages there will have been, once that is known
    private int sent;
    private long sum;

    Virtual(int id) {
        thread = Thread.startVirtualThread(() -> sum = descend(DEPTH, (long) id * DEPTH));
    }

    private long descend(int depth, long seed) {
        byte[] held = OpenLoop.payload(32 + depth, seed);
        if (depth > 0) return OpenLoop.mix(descend(depth - 1, seed + 1), Arrays.hashCode(held));
        parked.countDown();
        for (int received = 0; received != total; received++) {
            mail.acquireUninterruptibly();
            held = OpenLoop.payload(256, Arrays.hashCode(held));
        }
        return Arrays.hashCode(held);
    }

    private void send() {
        sent++;
        mail.release();
    }

    public static void main(String[] args) throws InterruptedException {
        Virtual[] clients = new Virtual[THREADS];
        Arrays.setAll(clients, Virtual::new);
        parked.await();

        SplittableRandom random = new SplittableRandom(1);
        new OpenLoop(args).run(thread -> request -> {
            if (request % 25 == 0) clients[random.nextInt(THREADS)].send();
            return OpenLoop.scratch(8 << 10, request);
        });

        for (Virtual client : clients) {
            client.total = client.sent + 1;
            client.send();
        }
        long sum = 0;
        for (Virtual client : clients) {
            client.thread.join();
            sum = OpenLoop.mix(sum, client.sum);
        }
        System.out.println("stacks " + sum);
    }
}
