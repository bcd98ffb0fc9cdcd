import module java.base;

/** What the VM does for single objects, and the processing of references. */
final class Memory {
    private static final class Cell implements Cloneable {
        long value;

        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    private static final Cell CELL = new Cell();
    private static final String[] NAMES = new String[9];

    static final List<Feature> FEATURES = List.of(
            new Feature("intern new strings", "string", 30_000, count -> () -> IntStream.range(0, count)
                    .mapToObj(index -> (System.nanoTime() + " " + index).intern()).toList()),
            new Feature("intern known strings", "string", 30_000, count -> {
                List<String> known = IntStream.range(0, count).mapToObj(index -> ("name " + index).intern()).toList();
                return Feature.repeat(count, index -> known.get(index).intern().length());
            }),
            Feature.calls("first identity hash", 100_000, _ -> (Feature.sink = new Object()).hashCode()),
            Feature.calls("make a weak reference", 100_000, _ -> Feature.keep(new WeakReference<>(new Object()))),
            new Feature("process weak references", "object", 20_000,
                    count -> () -> collected(count, WeakReference::new)),
            new Feature("process phantom references", "object", 20_000,
                    count -> () -> collected(count, PhantomReference::new)),
            new Feature("run cleaners", "object", 10_000, Memory::clean),
            Feature.calls("clone an object", 100_000, _ -> Feature.keep(CELL.copy())),
            Feature.calls("copy an array", 100_000, _ -> Feature.keep(Arrays.copyOf(NAMES, 12))),
            Feature.calls("make a table", 30_000, index -> Feature.keep(new int[6 + (index & 3)][4])),
            Feature.calls("read the clock", 100_000, _ -> System.nanoTime()));

    private static Object collected(int count, BiFunction<Object, ReferenceQueue<Object>, Reference<Object>> make)
            throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        List<Reference<Object>> references = Stream.generate(() -> make.apply(new Object(), queue))
                .limit(count).toList();
        System.gc();
        for (int index = 0; index < count; index++) queue.remove();
        return references;
    }

    private static Feature.Work clean(int count) {
        Cleaner cleaner = Cleaner.create();
        return () -> {
            CountDownLatch left = new CountDownLatch(count);
            for (int index = 0; index < count; index++) cleaner.register(new Object(), left::countDown);
            System.gc();
            left.await();
            return left;
        };
    }
}
