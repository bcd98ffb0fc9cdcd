import module java.base;

/**
 * The pause-time stress test. Runs open-loop scenarios on one or two VMs, and prints each run's pauses, as the VM logs
 * them, beside its request latencies, as the application sees them.
 */
public final class Stress {
    private static final String USAGE = """
            Usage: stress/run [options] [SCENARIO[:LABEL]... | all]
              --against JAVA     also run on this java, with its ZGC, and check that both compute the same results
              --seconds N        the length of each measured window
              --median-pause MS  fail if rjvm's median pause in a run is longer (1)
              --max-pause MS     fail if any of rjvm's pauses is longer (50)""";

    /** They fit in 1 GiB of memory, and take about half a minute together. */
    private static final List<String> DEMONSTRATION = List.of("Ring:short", "Threads", "Burst:mild");
    private static final String ROW = "%-18s %-6s %7s %9s %9s %7s   %8s %8s %8s %8s%n";

    private static final Pattern WINDOW = Pattern.compile("^#window (\\d+) (\\d+)$", Pattern.MULTILINE);
    private static final Pattern PAUSE = Pattern.compile("^\\[(\\d+)ms *] Safepoint \".*Total: (\\d+) ns", Pattern.MULTILINE);
    private static final Pattern STALL = Pattern.compile("^\\[(\\d+)ms *] (?:Allocation|Relocation) Stall .* ([\\d.]+)ms", Pattern.MULTILINE);

    /** Times are milliseconds, and pauses are sorted. The output is the same on every correct VM. */
    private record Result(String output, double[] pauses, int stalls, Map<String, Double> latencies) {
        double pause(double quantile) { return pauses.length == 0 ? 0 : pauses[(int) (quantile * (pauses.length - 1))]; }
    }

    private final String rjvm = System.getProperty("stress.vm");
    private final List<String> names = new ArrayList<>();
    private final List<String> failures = new ArrayList<>();
    private String peer, seconds;
    private double medianBudget = 1, maxBudget = 50;

    private Stress(Iterator<String> arguments) {
        while (arguments.hasNext()) {
            String argument = arguments.next();
            switch (argument) {
                case "--against" -> peer = arguments.next();
                case "--seconds" -> seconds = Integer.valueOf(arguments.next()).toString();
                case "--median-pause" -> medianBudget = Double.parseDouble(arguments.next());
                case "--max-pause" -> maxBudget = Double.parseDouble(arguments.next());
                default -> names.add(argument);
            }
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Stress stress;
        List<Run> runs;
        try {
            stress = new Stress(List.of(arguments).iterator());
            runs = Run.select(Run.allIn(Path.of("stress/scenarios")), stress.names.isEmpty() ? DEMONSTRATION : stress.names);
        } catch (IllegalArgumentException | NoSuchElementException mistake) {
            System.err.println(Objects.requireNonNullElse(mistake.getMessage(), "An option lacks its value.") + "\n" + USAGE);
            System.exit(2);
            return;
        }
        System.exit(stress.report(runs) ? 0 : 1);
    }

    private boolean report(List<Run> runs) throws IOException, InterruptedException {
        System.out.printf("%26s%-38s%s%n", "", " pauses, with time to safepoint (ms)", "request latency (ms)");
        System.out.printf(ROW, "scenario", "vm", "count", "median", "max", "stalls", "p50", "p99", "p99.9", "max");
        for (Run run : runs) {
            Optional<Result> ours = measure(run, "rjvm", rjvm);
            Optional<Result> theirs = peer == null ? Optional.empty() : measure(run, "java", peer);
            ours.ifPresent(result -> {
                require(result.pause(0.5) <= medianBudget, run, "the median pause is over " + medianBudget + " ms");
                require(result.pause(1) <= maxBudget, run, "a pause is over " + maxBudget + " ms");
                require(theirs.stream().allMatch(other -> other.output.equals(result.output)), run, "the VMs' results differ");
            });
        }
        failures.forEach(failure -> System.out.println("FAILED " + failure));
        if (failures.isEmpty()) System.out.println("Within budget: median pauses up to " + medianBudget + " ms, none over " + maxBudget + " ms.");
        return failures.isEmpty();
    }

    private void require(boolean condition, Run run, String otherwise) {
        if (!condition) failures.add(run.name() + ": " + otherwise);
    }

    /** Runs a scenario and prints its row. */
    private Optional<Result> measure(Run run, String vmName, String vm) throws IOException, InterruptedException {
        Path log = Files.createTempFile("stress", ".log"), errors = Files.createTempFile("stress", ".err");
        try {
            List<String> flags = new ArrayList<>(List.of("-Xlog:gc,safepoint:file=\"" + log + "\":timemillis:filecount=0"));
            if (seconds != null) flags.add("-Dopenloop.seconds=" + seconds);
            List<String> command = run.command(vm, System.getProperty("java.class.path"), flags);
            Process process = new ProcessBuilder(command).redirectError(errors.toFile()).start();
            String output = process.inputReader().readAllAsString();
            int status = process.waitFor();
            String metrics = Files.readString(errors);
            require(status == 0, run, vmName + " exited with status " + status + "\n" + output + metrics);
            if (status != 0) return Optional.empty();

            Result result = parse(output, metrics, Files.readString(log));
            Function<String, String> latency = name -> milliseconds(result.latencies.get(name + "_ms"));
            System.out.printf(ROW, run.name(), vmName, result.pauses.length, milliseconds(result.pause(0.5)), milliseconds(result.pause(1)),
                    result.stalls, latency.apply("p50"), latency.apply("p99"), latency.apply("p999"), latency.apply("max"));
            return Optional.of(result);
        } finally {
            Files.delete(log);
            Files.delete(errors);
        }
    }

    /** Takes from the log only what happened in the measured window. */
    private static Result parse(String output, String metrics, String log) {
        MatchResult window = WINDOW.matcher(metrics).results().findFirst().orElseThrow();
        long from = Long.parseLong(window.group(1)), to = Long.parseLong(window.group(2));
        Function<Pattern, DoubleStream> events = pattern -> pattern.matcher(log).results()
                .filter(line -> Long.parseLong(line.group(1)) >= from && Long.parseLong(line.group(1)) <= to)
                .mapToDouble(line -> Double.parseDouble(line.group(2)));
        return new Result(output, events.apply(PAUSE).map(nanos -> nanos / 1e6).sorted().toArray(), (int) events.apply(STALL).count(), Run.metrics(metrics));
    }

    private static String milliseconds(double time) { return String.format(Locale.ROOT, "%.3f", time); }
}
