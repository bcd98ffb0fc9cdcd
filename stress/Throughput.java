import module java.base;

/** Times kernels, applications and short programs on rjvm and on the JDK's own VM, in turns, and prints the medians. */
public final class Throughput {
    private static final String ROW = "%-16s %9s %9s %6s   %9s %9s %6s%n";
    private static final List<String> METRICS = List.of("wall_ms", "steady_ms");
    private static final Pattern JARS = Pattern.compile("^// jars:(.*)$", Pattern.MULTILINE);
    private static final Path DEBIAN_JARS = Path.of("/usr/share/java");
    private static final String RJVM = System.getProperty("stress.vm"), PEER = System.getProperty("stress.peer");
    private static final String COLLECTOR = System.getenv().getOrDefault("COLLECTOR", "Z");
    private static final String PEER_COLLECTOR = System.getenv().getOrDefault("PEER_COLLECTOR", COLLECTOR);

    public static void main(String[] arguments) throws IOException, InterruptedException {
        List<Run> all = Run.allIn(Path.of("stress/kernels"), Path.of("stress/applications"), Path.of("stress/startup"));
        List<Run> runs;
        int rounds;
        try {
            rounds = Integer.parseUnsignedInt(System.getenv().getOrDefault("ROUNDS", "3"));
            runs = Run.select(all, arguments.length == 0 ? List.of("all") : List.of(arguments));
        } catch (IllegalArgumentException mistake) {
            System.err.println(mistake.getMessage() + "\nUsage: [ROUNDS=3] [COLLECTOR=Z] [PEER_COLLECTOR=Z] "
                    + "stress/throughput [kernels | applications | startup | NAME]...");
            System.exit(2);
            return;
        }
        System.out.printf("%17s%-29s%s%n", "", "   start to exit (ms)", "   a warm round (ms)");
        System.out.printf(ROW, "", "rjvm", "java", "ratio", "rjvm", "java", "ratio");
        for (Run run : runs) compare(run, Math.max(rounds, 1));
    }

    private static void compare(Run run, int rounds) throws IOException, InterruptedException {
        Optional<String> classPath = compile(run);
        if (classPath.isEmpty()) {
            System.out.println(run.name() + " needs the Debian packages that the first lines of " + run.source()
                    + " name.");
            return;
        }
        List<Finished> ours = new ArrayList<>(), theirs = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            ours.add(measure(run, RJVM, COLLECTOR, classPath.get()));
            theirs.add(measure(run, PEER, PEER_COLLECTOR, classPath.get()));
            if (!ours.getLast().output().equals(theirs.getLast().output())) {
                throw new AssertionError(run.name() + ": the VMs' results differ");
            }
        }
        List<String> cells = new ArrayList<>(List.of(run.name()));
        for (String metric : METRICS) {
            double mine = median(ours, metric), peer = median(theirs, metric);
            cells.addAll(List.of(format("%.1f", mine), format("%.1f", peer), format("%.2f", mine / peer)));
        }
        System.out.printf(ROW, cells.toArray());
    }

    /** The class path of the compiled benchmark, unless one of its jars is not installed. */
    private static Optional<String> compile(Run run) throws IOException {
        Path own = Path.of(System.getProperty("java.class.path")).toAbsolutePath(), classes = own.resolve(run.folder());
        StringJoiner classPath = new StringJoiner(":").add(classes.toString()).add(own.toString());
        for (MatchResult line : JARS.matcher(Files.readString(run.source())).results().toList()) {
            for (String pattern : line.group(1).strip().split(" +")) {
                if (!Files.isDirectory(DEBIAN_JARS)) return Optional.empty();
                try (DirectoryStream<Path> jars = Files.newDirectoryStream(DEBIAN_JARS, pattern)) {
                    Iterator<Path> found = jars.iterator();
                    if (!found.hasNext()) return Optional.empty();
                    found.forEachRemaining(jar -> classPath.add(jar.toString()));
                }
            }
        }
        String[] options = {"-proc:none", "-d", classes.toString(), "-cp", classPath.toString(),
                run.source().toString()};
        if (ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, options) != 0) System.exit(1);
        return Optional.of(classPath.toString());
    }

    private static Finished measure(Run run, String vm, String collector, String classPath)
            throws IOException, InterruptedException {
        return Finished.run(run.command(vm, classPath, List.of("-Xlog:disable", "-XX:+Use" + collector + "GC")));
    }

    /** Not a number if the benchmark has no such figure. */
    private static double median(List<Finished> results, String metric) {
        return results.stream().mapToDouble(result -> result.metrics().getOrDefault(metric, Double.NaN)).sorted()
                .toArray()[results.size() / 2];
    }

    private static String format(String format, double value) {
        return Double.isNaN(value) ? "" : String.format(Locale.ROOT, format, value);
    }
}
