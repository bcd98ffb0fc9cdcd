import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** A service for tools to look at: it holds known objects and a deadlock until its input ends. Or it fails as asked. */
public class Target {
    record Item(int number, String label) {}

    static final List<Item> ITEMS = new ArrayList<>();
    static final long[] TABLE = new long[300_000];

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "serve" -> serve();
            case "exhaust" -> {
                for (List<byte[]> kept = new ArrayList<>(); ; ) kept.add(new byte[100_000]);
            }
            default -> crash();
        }
    }

    private static void serve() throws Exception {
        for (int i = 0; i < 1234; i++) ITEMS.add(new Item(i, "item " + i));
        deadlock();
        System.out.println("ready");
        System.in.read();
    }

    private static void deadlock() throws InterruptedException {
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch locked = new CountDownLatch(2);
        Runnable meet = () -> {
            for (locked.countDown(); locked.getCount() > 0; ) Thread.yield();
        };
        Thread first = Thread.ofPlatform().daemon().name("first").start(() -> {
            synchronized (monitor) {
                meet.run();
                lock.lock();
            }
        });
        Thread second = Thread.ofPlatform().daemon().name("second").start(() -> {
            lock.lock();
            meet.run();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        while (first.getState() != Thread.State.WAITING || second.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    private static void crash() {
        jdk.internal.misc.Unsafe.getUnsafe().putInt(16, 1);
    }
}
