import module java.base;

/** A service for tools to look at: it holds known objects and a deadlock until its input ends. Or it does as asked. */
public class Target {
    record Item(int number, String label) {}

    /** Held in ways that only the VM sees. */
    record Hidden() {}

    static final List<Item> ITEMS = new ArrayList<>();
    static final long[] TABLE = new long[300_000];
    static final SoftReference<Hidden> SOFT = new SoftReference<>(new Hidden());
    static final ClassValue<Hidden> IN_MIRROR = new ClassValue<>() {
        @Override
        protected Hidden computeValue(Class<?> type) {
            return new Hidden();
        }
    };

    public static void main(String[] arguments) throws Throwable {
        switch (arguments[0]) {
            case "serve" -> serve();
            case "churn" -> churn();
            case "lock" -> lockMemory();
            case "size" -> System.out.println(
                    Runtime.getRuntime().availableProcessors() + " " + (Runtime.getRuntime().maxMemory() >> 20));
            case "exhaust" -> {
                for (List<byte[]> kept = new ArrayList<>(); ; ) kept.add(new byte[100_000]);
            }
            default -> crash();
        }
    }

    private static void serve() throws Exception {
        for (int i = 0; i < 1234; i++) ITEMS.add(new Item(i, "item " + i));
        IN_MIRROR.get(Item.class);
        Thread parked = Thread.startVirtualThread(() -> parkWith(new Hidden()));
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        deadlock();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("stopped")));
        System.out.println("ready");
        System.in.read();
    }

    private static void parkWith(Hidden local) {
        LockSupport.park();
        Reference.reachabilityFence(local);
    }

    /** Allocates many times the heap. */
    private static void churn() throws IOException {
        Object[] recent = new Object[10];
        for (int i = 0; i < 20_000; i++) recent[i % recent.length] = new byte[100_000];
        Files.createFile(Path.of("churned"));
    }

    /** Locks memory as Cassandra and Elasticsearch do, and prints how many MiB that takes. */
    @SuppressWarnings("restricted")
    private static void lockMemory() throws Throwable {
        final int current = 1;
        Linker linker = Linker.nativeLinker();
        var type = FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT);
        if ((int) linker.downcallHandle(linker.defaultLookup().findOrThrow("mlockall"), type)
                .invokeExact(current) != 0) {
            throw new IllegalStateException("mlockall failed");
        }
        long kib = Files.readAllLines(Path.of("/proc/self/smaps_rollup")).stream()
                .filter(line -> line.startsWith("Pss_Anon") || line.startsWith("Pss_Shmem"))
                .mapToLong(line -> Long.parseLong(line.split(" +")[1])).sum();
        churn();
        System.out.println(kib >> 10);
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
