import module java.base;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.logging.FileHandler;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/** Dumps, management and logging. */
final class Diagnostics {
    private static final Path DUMP = Path.of("dump.hprof").toAbsolutePath();
    /** Lets the threads of the last size end. */
    private static CountDownLatch release = new CountDownLatch(0);

    static final List<Feature> FEATURES = List.of(
            new Feature("all stack traces", "thread", 50,
                    count -> beside(Thread.ofPlatform().daemon(), count, Thread::getAllStackTraces)),
            new Feature("thread dump with locks", "thread", 50, count -> beside(Thread.ofPlatform().daemon(), count,
                    () -> ManagementFactory.getThreadMXBean().dumpAllThreads(true, true))),
            new Feature("dump virtual threads", "thread", 200,
                    count -> beside(Thread.ofVirtual(), count, Diagnostics::dumpThreads)),
            new Feature("heap dump", "object", 100_000, Diagnostics::dumpHeap),
            Feature.calls("heap usage", 3_000, _ -> ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed()),
            Feature.calls("thread's CPU time", 3_000,
                    _ -> ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime()),
            new Feature("log with the caller's name", "line", 500, Diagnostics::log));

    /** Starts threads that wait 20 frames deep, holding a monitor. */
    private static Feature.Work beside(Thread.Builder builder, int count, Feature.Work work)
            throws InterruptedException {
        release.countDown();
        CountDownLatch ready = new CountDownLatch(count), done = release = new CountDownLatch(1);
        for (int index = 0; index < count; index++) builder.start(() -> Stacks.deep(20, () -> {
            synchronized (Thread.currentThread().getName().toCharArray()) {
                ready.countDown();
                Threading.await(done);
                return 0;
            }
        }));
        ready.await();
        return work;
    }

    private static HotSpotDiagnosticMXBean dumper() throws IOException {
        Files.deleteIfExists(DUMP);
        return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    }

    private static Object dumpThreads() throws IOException {
        dumper().dumpThreads(DUMP.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.JSON);
        return DUMP;
    }

    private static Feature.Work dumpHeap(int count) {
        List<Integer> live = new LinkedList<>(IntStream.range(0, count / 2).boxed().toList());
        return () -> {
            dumper().dumpHeap(DUMP.toString(), true);
            return live;
        };
    }

    private static Feature.Work log(int count) throws IOException {
        Logger logger = Logger.getAnonymousLogger();
        FileHandler handler = new FileHandler(count + ".log");
        handler.setFormatter(new SimpleFormatter());
        logger.setUseParentHandlers(false);
        logger.addHandler(handler);
        return Feature.repeat(count, index -> {
            logger.info("line " + index);
            return index;
        });
    }
}
