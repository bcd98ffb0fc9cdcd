// flags: -Xlog:disable
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;

/** What many platform threads cost, and finding each by its id. */
public class ManyThreads {
    static final int THREADS = 400;

    static int mappings() throws Exception {
        return Files.readAllLines(Path.of("/proc/self/maps")).size();
    }

    public static void main(String[] args) throws Exception {
        var bean = ManagementFactory.getThreadMXBean();
        CountDownLatch started = new CountDownLatch(THREADS), released = new CountDownLatch(1);
        int before = mappings();
        var threads = Stream.generate(() -> Show.start(() -> {
            started.countDown();
            released.await();
        })).limit(THREADS).toList();
        started.await();
        // The kernel limits a process's mappings. The C library may add two for each of its eight arenas a processor.
        int arenas = 16 * Runtime.getRuntime().availableProcessors();
        Show.line("only a stack and its guard are mapped", mappings() - before - arenas < 3 * THREADS);
        Show.line("found", threads.stream().filter(it -> bean.getThreadCpuTime(it.threadId()) >= 0).count());
        released.countDown();
        for (Thread thread : threads) thread.join();
        Show.line("found once ended", threads.stream().filter(it -> bean.getThreadInfo(it.threadId()) != null).count());

        Show.action("a stack that cannot be mapped", () -> new Thread(null, () -> {}, "huge", 1L << 60).start());
    }
}
