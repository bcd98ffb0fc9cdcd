import module java.base;

/**
 * One row of the width table: work on {@code size} units, and on ten times as many. The larger size is well past what
 * programs usually ask for, so that a cost which grows faster than its input shows.
 */
record Feature(String name, String unit, int size, Setup setup, List<String> flags) {
    /** Gets ready, which is not timed, for work on this many units. */
    interface Setup { Work prepare(int size) throws Throwable; }

    /** Returns something that depends on all that it does. */
    interface Work { Object run() throws Throwable; }

    interface Step { long at(int index) throws Throwable; }

    static final int GROWTH = 10;

    /** Where steps put the objects that must not be optimized away. */
    static Object sink;

    Feature(String name, String unit, int size, Setup setup) { this(name, unit, size, setup, List.of()); }

    static List<Feature> all() {
        return Stream.of(Loading.FEATURES, Reflecting.FEATURES, Stacks.FEATURES, Threading.FEATURES,
                NativeCalls.FEATURES, Transfers.FEATURES, Memory.FEATURES, Diagnostics.FEATURES, Codecs.FEATURES)
                .flatMap(List::stream).toList();
    }

    /** A feature whose unit is one step. */
    static Feature calls(String name, int count, Step step) {
        return new Feature(name, "call", count, size -> repeat(size, step));
    }

    static Work repeat(int count, Step step) {
        return () -> {
            long sum = 0;
            for (int index = 0; index < count; index++) sum += step.at(index);
            return sum;
        };
    }

    static long keep(Object object) {
        sink = object;
        return 1;
    }

    Feature with(String... flags) { return new Feature(name, unit, size, setup, List.of(flags)); }

    /** Times the feature of that name, in a folder of its own. The larger size goes first, and warms the VM up. */
    public static void main(String[] arguments) throws Throwable {
        Feature feature = all().stream().filter(it -> it.name.equals(arguments[0])).findFirst().orElseThrow();
        System.err.println("#metric large " + feature.fastest(feature.size * GROWTH, Duration.ofMillis(400)));
        System.err.println("#metric small " + feature.fastest(feature.size, Duration.ofMillis(50)));
    }

    /** The nanoseconds for each unit in the fastest round, of at least three that together last this long. */
    private double fastest(int units, Duration duration) throws Throwable {
        Work work = setup.prepare(units);
        long best = Long.MAX_VALUE, total = 0;
        for (int round = 0; round < 3 || total < duration.toNanos(); round++) {
            long start = System.nanoTime();
            sink = work.run();
            long time = System.nanoTime() - start;
            best = Math.min(best, time);
            total += time;
        }
        return (double) best / units;
    }
}
