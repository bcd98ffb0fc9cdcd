// flags: -Xmx64m
import module java.base;
import module java.management;
import module jdk.management;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ThreadMXBean;

/** What monitoring agents match by name, the notifications that they listen for, flags, and diagnostic commands. */
public class ExtendedBeans {
    static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();

    static void names() {
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            Show.line(collector.getName(), Stream.of(collector.getMemoryPoolNames()).sorted().toList());
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) continue;
            long used = pool.getUsage().getUsed();
            Show.line(pool.getName(), Show.all(pool.getType(), pool.isUsageThresholdSupported(), pool.isCollectionUsageThresholdSupported(),
                    pool.getCollectionUsage() != null, pool.getPeakUsage().getUsed() >= used));
        }
    }

    /** A JMX console reads them all, and converts each to open data. */
    static void everyAttribute() throws Exception {
        List<String> failures = new ArrayList<>();
        for (ObjectName name : SERVER.queryNames(new ObjectName("java.lang:*"), null)) {
            for (MBeanAttributeInfo attribute : SERVER.getMBeanInfo(name).getAttributes()) {
                try {
                    SERVER.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException refused) {
                    if (!(refused.getCause() instanceof UnsupportedOperationException)) failures.add(name + " " + refused.getCause());
                }
            }
        }
        Show.line("unreadable", failures);
    }

    static void notifications() throws Exception {
        Queue<Notification> seen = new ConcurrentLinkedQueue<>();
        SERVER.addNotificationListener(new ObjectName("java.lang:type=GarbageCollector,name=ZGC Major Cycles"), (it, data) -> seen.add(it), null, null);
        Supplier<Optional<GarbageCollectionNotificationInfo>> explicit = () -> seen.stream()
                .map(it -> GarbageCollectionNotificationInfo.from((CompositeData) it.getUserData()))
                .filter(it -> it.getGcCause().equals("System.gc()")).findFirst();
        Show.collectUntil(() -> explicit.get().isPresent());
        GarbageCollectionNotificationInfo info = explicit.get().orElseThrow();
        Show.line("cycle", Show.all(info.getGcName(), info.getGcAction(), info.getGcInfo().getId() > 0, info.getGcInfo().getDuration() >= 0,
                info.getGcInfo().getMemoryUsageAfterGc().get("ZGC Old Generation").getUsed() > 0));

        Set<String> types = new ConcurrentSkipListSet<>();
        SERVER.addNotificationListener(new ObjectName(ManagementFactory.MEMORY_MXBEAN_NAME), (it, data) -> types.add(it.getType()), null, null);
        MemoryPoolMXBean old = ManagementFactory.getMemoryPoolMXBeans().stream().filter(it -> it.getName().contains("Old")).findFirst().orElseThrow();
        old.setUsageThreshold(1);
        old.setCollectionUsageThreshold(1);
        Show.collectUntil(() -> types.size() == 2);
        Show.line("thresholds", Show.all(types, old.isUsageThresholdExceeded(), old.getCollectionUsageThresholdCount() > 0));
    }

    static void flags() {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : List.of("MaxHeapSize", "UseCompressedOops", "ObjectAlignmentInBytes", "HeapDumpPath", "MaxRAMPercentage")) {
            Show.line(name, Show.all(bean.getVMOption(name).getValue(), bean.getVMOption(name).isWriteable()));
        }
        bean.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        Show.line("changed", bean.getVMOption("HeapDumpOnOutOfMemoryError"));
        Show.line("listed", bean.getDiagnosticOptions().stream().anyMatch(it -> it.getName().equals("SoftMaxHeapSize")));
        Show.action("unknown", () -> bean.getVMOption("NoSuchFlag"));
        Show.action("fixed", () -> bean.setVMOption("MaxHeapSize", "1"));
        Show.action("too large", () -> bean.setVMOption("SoftMaxHeapSize", "1000000000"));
    }

    static void threads() throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Object outer = new StringBuilder(), inner = new int[0];
        Thread waiter = Show.start(() -> { synchronized (outer) { waitOn(inner); } });
        Show.await(waiter, Thread.State.WAITING);
        Show.line("hidden frames", Stream.of(threads.getThreadInfo(waiter.threadId(), 99).getStackTrace()).map(StackTraceElement::getMethodName).toList());
        Show.line("asking is not native code", threads.getThreadInfo(Thread.currentThread().threadId()).isInNative());
        Show.line("untimed", threads.getThreadInfo(waiter.threadId()).getWaitedTime());
        threads.setThreadContentionMonitoringEnabled(true);
        synchronized (inner) {
            ThreadInfo info = threads.getThreadInfo(new long[] {waiter.threadId()}, true, false)[0];
            Show.line("waiting", Show.all(info.getLockInfo().getClassName(), info.getLockOwnerName(), info.getWaitedCount(), info.getWaitedTime() >= 0,
                    Stream.of(info.getLockedMonitors()).map(it -> it.getClassName() + " in " + it.getLockedStackFrame().getMethodName()).toList()));
        }
        Show.line("cpu", threads.getThreadCpuTime(waiter.threadId()) > 0 && threads.getThreadUserTime(waiter.threadId()) >= 0);
        Object dump = SERVER.invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "threadPrint",
                new Object[] {new String[] {"-l"}}, new String[] {String[].class.getName()});
        Show.line("dump", dump.toString().contains("at ExtendedBeans.waitOn(ExtendedBeans.java:"));
    }

    static synchronized void waitOn(Object monitor) throws InterruptedException {
        synchronized (monitor) {
            monitor.wait();
        }
    }

    public static void main(String[] args) throws Exception {
        names();
        notifications();
        everyAttribute();
        flags();
        threads();
    }
}
