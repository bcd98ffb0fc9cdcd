import module java.base;

/** Defining, verifying, finding and unloading classes. */
final class Loading {
    static final List<Feature> FEATURES = List.of(
            new Feature("define and verify classes", "class", 500, Loading::defineMany),
            new Feature("define a class in each loader", "loader", 300, Loading::defineApart),
            new Feature("unload classes", "class", 300, Loading::unload),
            new Feature("define hidden classes", "class", 300, Loading::defineHidden),
            new Feature("link a class of many methods", "method", 3_000, size -> link(Classes.build("Wide", size, 1))),
            new Feature("verify a huge method", "branch", 700, size -> link(Classes.build("Huge", 1, size))),
            new Feature("run a huge method", "branch", 700, Loading::runHuge),
            new Feature("load from a large jar", "class", 500, Loading::loadJar),
            new Feature("start with a long class path", "jar", 150, Loading::startWithJars),
            Feature.calls("find a class by name", 10_000, _ -> Class.forName("java.util.HashMap").getModifiers()),
            new Feature("log each class loaded", "class", 500, Loading::defineMany)
                    .with("-Xlog:class+load:file=classes.log"));

    /** Looks for a class that is in the last jar. */
    public static void main(String[] arguments) throws ClassNotFoundException { Class.forName(arguments[0]); }

    private static Feature.Work defineMany(int count) {
        List<byte[]> classes = Classes.many(count);
        return () -> {
            var loader = new Classes.Loader();
            for (byte[] bytes : classes) loader.initialize(bytes);
            return loader;
        };
    }

    private static Feature.Work defineApart(int count) {
        byte[] bytes = Classes.build("Small", 4, 5);
        return Feature.repeat(count, _ -> Feature.keep(new Classes.Loader().initialize(bytes)));
    }

    private static Feature.Work unload(int count) {
        Feature.Work define = defineApart(count);
        return () -> {
            define.run();
            var last = new WeakReference<>(Feature.sink);
            Feature.sink = null;
            while (!last.refersTo(null)) System.gc();
            return last;
        };
    }

    private static Feature.Work defineHidden(int count) {
        byte[] bytes = Classes.build("Hidden", 4, 5);
        return Feature.repeat(count, _ -> Feature.keep(MethodHandles.lookup().defineHiddenClass(bytes, true)));
    }

    private static Feature.Work link(byte[] bytes) { return () -> new Classes.Loader().initialize(bytes); }

    /** From its definition through 2,000 calls. */
    private static Feature.Work runHuge(int branches) {
        byte[] bytes = Classes.build("Huge", 1, branches);
        return () -> {
            Method step = new Classes.Loader().define(bytes).getMethod("step0", int.class);
            return Feature.repeat(2_000, index -> (int) step.invoke(null, index)).run();
        };
    }

    private static Feature.Work loadJar(int count) throws IOException {
        List<byte[]> classes = Classes.many(count);
        Map<String, byte[]> byName = IntStream.range(0, count).boxed()
                .collect(Collectors.toMap(index -> "C" + index, classes::get));
        URL[] path = {Classes.jar("large.jar", byName).toUri().toURL()};
        return () -> {
            try (var loader = new URLClassLoader(path)) {
                return Feature.repeat(count, index -> Feature.keep(loader.loadClass("C" + index))).run();
            }
        };
    }

    private static Feature.Work startWithJars(int count) throws IOException {
        StringJoiner path = new StringJoiner(File.pathSeparator).add(System.getProperty("java.class.path"));
        List<byte[]> classes = Classes.many(count);
        for (int index = 0; index < count; index++) {
            path.add(Classes.jar(index + ".jar", Map.of("C" + index, classes.get(index))).toString());
        }
        String vm = ProcessHandle.current().info().command().orElseThrow();
        var command = new ProcessBuilder(vm, "-XX:+UseZGC", "-cp", path.toString(), "Loading", "C" + (count - 1))
                .inheritIO();
        return () -> {
            if (command.start().waitFor() != 0) throw new AssertionError("the class was not found");
            return command;
        };
    }
}
