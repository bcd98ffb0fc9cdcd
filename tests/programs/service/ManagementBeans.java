// flags: -Xmx64m -Dcase.marker=set
import module java.base;
import java.lang.management.*;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;

/** The platform beans that monitoring libraries read: threads and deadlocks, memory, collectors, classes and the runtime. */
public class ManagementBeans {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    static void deadlock() throws Exception {
        StringBuilder monitor = new StringBuilder();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch ready = new CountDownLatch(2);
        Show.line("no deadlock yet", THREADS.findDeadlockedThreads());
        Thread first = Show.start(() -> { synchronized (monitor) { ready.countDown(); ready.await(); lock.lock(); } });
        Thread second = Show.start(() -> { lock.lock(); ready.countDown(); ready.await(); synchronized (monitor) { lock.unlock(); } });
        first.setName("first");
        second.setName("second");
        while (!lock.hasQueuedThread(first)) Thread.sleep(1);
        Show.await(first, Thread.State.WAITING);
        Show.await(second, Thread.State.BLOCKED);
        long[] ids = THREADS.findDeadlockedThreads();
        Arrays.sort(ids);
        Show.line("monitors alone", THREADS.findMonitorDeadlockedThreads());
        for (ThreadInfo info : THREADS.getThreadInfo(ids, true, true)) {
            Show.line(info.getThreadName(), Show.all(info.getThreadState(), info.getLockInfo().getClassName(), info.getLockOwnerName(),
                    Stream.of(info.getLockedMonitors()).map(m -> m.getClassName() + " in " + m.getLockedStackFrame().getClassName()).toList(),
                    Stream.of(info.getLockedSynchronizers()).map(LockInfo::getClassName).toList()));
        }
        Show.line("lock identity", THREADS.getThreadInfo(second.threadId()).getLockInfo().getIdentityHashCode() == monitor.hashCode());
    }

    static void threads() throws Exception {
        long started = THREADS.getTotalStartedThreadCount(), cpu = THREADS.getCurrentThreadCpuTime();
        Thread ended = Show.start(() -> {});
        ended.join();
        Show.line("threads", Show.all(THREADS.getTotalStartedThreadCount() > started, THREADS.getThreadCount() > THREADS.getDaemonThreadCount(),
                THREADS.getThreadInfo(ended.threadId()), THREADS.getThreadCpuTime(ended.threadId()),
                THREADS.getThreadInfo(Thread.currentThread().threadId(), 2).getStackTrace().length));
        com.sun.management.ThreadMXBean extended = (com.sun.management.ThreadMXBean) THREADS;
        long before = extended.getCurrentThreadAllocatedBytes();
        Show.churn(20_000);
        long allocated = extended.getCurrentThreadAllocatedBytes() - before;
        Show.line("counters", Show.all(allocated > 19_000_000 && allocated < 30_000_000, THREADS.getCurrentThreadCpuTime() > cpu));
    }

    static void memory() throws Exception {
        List<GarbageCollectorMXBean> collectors = ManagementFactory.getGarbageCollectorMXBeans();
        LongSupplier count = () -> collectors.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
        Set<String> notified = ConcurrentHashMap.newKeySet();
        for (GarbageCollectorMXBean collector : collectors) {
            ((NotificationEmitter) collector).addNotificationListener((notification, data) -> notified.add(notification.getType()), null, null);
        }
        long before = count.getAsLong();
        Show.line("collections", Show.all(Show.collectUntil(() -> count.getAsLong() > before && !notified.isEmpty()), notified));
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        Show.line("heap", Show.all(heap.getUsed() > 0, heap.getCommitted() <= 64 << 20, heap.getMax() > 48 << 20, heap.getMax() <= 64 << 20));
        Show.line("pools", ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getUsage() != null)
                .map(MemoryPoolMXBean::getType).distinct().sorted().toList());
        Show.line("buffer pools", ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream().map(BufferPoolMXBean::getName).toList());
    }

    public static void main(String[] args) throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        Show.line("runtime", Show.all(runtime.getSpecVersion(), runtime.getInputArguments().contains("-Dcase.marker=set"), runtime.getUptime() > 0,
                runtime.getPid() == ProcessHandle.current().pid(), runtime.getStartTime() <= System.currentTimeMillis()));
        Show.line("processors", ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors() == Runtime.getRuntime().availableProcessors());
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long loaded = classes.getTotalLoadedClassCount();
        Class.forName("java.util.BitSet$1BitSetSpliterator");
        Show.line("classes", classes.getTotalLoadedClassCount() > loaded);
        threads();
        memory();
        deadlock();
        Show.value("through the server", () -> ManagementFactory.getPlatformMBeanServer()
                .getAttribute(new ObjectName(ManagementFactory.THREAD_MXBEAN_NAME), "ObjectMonitorUsageSupported"));
    }
}
