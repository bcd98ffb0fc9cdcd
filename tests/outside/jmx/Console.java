import module java.base;
import module java.management;
import module jdk.management;

import java.lang.management.ThreadMXBean;

/** Does what a JMX console does to a remote {@link Shop}: logs in, reads every attribute, and uses the operations. */
public final class Console {
    public static void main(String[] arguments) throws Exception {
        var address = new JMXServiceURL("service:jmx:rmi:///jndi/rmi://" + arguments[0] + "/jmxrmi");
        Outcome.check("a wrong password is refused", () -> {
            try (var _ = connect(address, arguments[1], "wrong")) {
                return false;
            } catch (SecurityException expected) {
                return true;
            }
        });
        try (var connector = connect(address, arguments[1], arguments[2])) {
            useOperations(connector.getMBeanServerConnection());
            readEverything(connector.getMBeanServerConnection());
        }
    }

    private static JMXConnector connect(JMXServiceURL address, String user, String password) throws IOException {
        return JMXConnectorFactory.connect(address, Map.of(JMXConnector.CREDENTIALS, new String[] {user, password}));
    }

    private static void useOperations(MBeanServerConnection server) throws Exception {
        var threads = ManagementFactory.getPlatformMXBean(server, ThreadMXBean.class);
        Outcome.check("the deadlock", () -> Stream
                .of(threads.getThreadInfo(threads.findDeadlockedThreads(), true, true))
                .map(ThreadInfo::getLockOwnerName).sorted().toList().equals(List.of("owner", "porter")));

        var ended = new CompletableFuture<GarbageCollectionNotificationInfo>();
        NotificationListener listener = (event, _) ->
                ended.complete(GarbageCollectionNotificationInfo.from((CompositeData) event.getUserData()));
        server.addNotificationListener(new ObjectName("java.lang:type=GarbageCollector,name=ZGC Major Cycles"),
                listener, null, null);
        ManagementFactory.getPlatformMXBean(server, MemoryMXBean.class).gc();
        Outcome.check("a collection's notification",
                () -> ended.get(5, TimeUnit.MINUTES).getGcInfo()
                        .getMemoryUsageAfterGc().containsKey("ZGC Old Generation"));

        var commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        Map.of("gcClassHistogram", "Shop$Article", "threadPrint", "Shop.trade").forEach((command, part) -> {
            String[] signature = {String[].class.getName()};
            Outcome.check(command, () -> server.invoke(commands, command, new Object[] {new String[0]}, signature)
                    .toString().contains(part));
        });
        Outcome.check("a heap dump", () -> {
            Path dump = Path.of("remote.hprof").toAbsolutePath();
            ManagementFactory.getPlatformMXBean(server, HotSpotDiagnosticMXBean.class).dumpHeap(dump.toString(), true);
            return Files.size(dump) > 1 << 20;
        });
    }

    private static void readEverything(MBeanServerConnection server) throws Exception {
        for (ObjectName bean : server.queryNames(null, null)) {
            if (bean.getDomain().endsWith(".jfr")) continue;
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
                Outcome.check(bean.getCanonicalName() + " " + attribute.getName(),
                        () -> server.getAttribute(bean, attribute.getName()) != null);
            }
        }
    }
}
