import module java.base;

/** Times each {@link Feature} on rjvm and on another VM, in a process of its own, and prints a table in Markdown. */
public final class Width {
    private static final String USAGE = "Usage: [ROUNDS=1] stress/width [--against JAVA] [PATTERN]";
    private static final String CLASSES = Path.of(System.getProperty("java.class.path")).toAbsolutePath().toString();

    /** Nanoseconds for each unit. */
    private record Cost(double small, double large) {
        Cost min(Cost other) { return new Cost(Math.min(small, other.small), Math.min(large, other.large)); }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Deque<String> words = new ArrayDeque<>(List.of(arguments));
        String peer = System.getProperty("stress.peer");
        List<Feature> features;
        int rounds;
        try {
            if (words.remove("--against")) peer = Objects.requireNonNullElse(words.poll(), "");
            if (peer.contains("/")) peer = Path.of(peer).toAbsolutePath().toString();
            if (peer.isEmpty() || words.size() > 1) {
                throw new IllegalArgumentException("Unexpected arguments: " + List.of(arguments));
            }
            Pattern wanted = Pattern.compile(Objects.requireNonNullElse(words.poll(), ""));
            features = Feature.all().stream().filter(feature -> wanted.matcher(feature.name()).find()).toList();
            if (features.isEmpty()) throw new IllegalArgumentException("No feature's name matches " + wanted);
            rounds = Integer.parseUnsignedInt(System.getenv().getOrDefault("ROUNDS", "1"));
        } catch (IllegalArgumentException mistake) {
            System.err.println(mistake.getMessage() + "\n" + USAGE);
            System.exit(2);
            return;
        }
        System.out.println("| Feature | Units | Small (ns) | Peer | Ratio | Ten times as many (ns) | Peer | Ratio |");
        System.out.println("| --- | --- |" + " ---: |".repeat(6));
        for (Feature feature : features) compare(feature, System.getProperty("stress.vm"), peer, rounds);
    }

    private static void compare(Feature feature, String vm, String peer, int rounds)
            throws IOException, InterruptedException {
        Cost ours = measure(feature, vm), theirs = measure(feature, peer);
        for (int round = 1; round < rounds; round++) {
            ours = ours.min(measure(feature, vm));
            theirs = theirs.min(measure(feature, peer));
        }
        String units = String.format(Locale.ROOT, "%,d × %s", feature.size(), feature.unit());
        System.out.println(String.join(" | ", "| " + feature.name(), units, cells(ours.small, theirs.small),
                cells(ours.large, theirs.large)) + " |");
    }

    private static String cells(double ours, double theirs) {
        DoubleFunction<String> time = nanos -> String.format(Locale.ROOT, nanos < 100 ? "%.1f" : "%,.0f", nanos);
        return String.format(Locale.ROOT, "%s | %s | %.2f", time.apply(ours), time.apply(theirs), ours / theirs);
    }

    private static Cost measure(Feature feature, String vm) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(vm, "-XX:+UseZGC", "--enable-native-access=ALL-UNNAMED"));
        // Otherwise a short run would mostly time the kernel, as it supplies fresh pages.
        command.addAll(List.of("-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch"));
        command.addAll(feature.flags());
        command.addAll(List.of("-Djava.library.path=" + CLASSES, "-cp", CLASSES, "Feature", feature.name()));
        Map<String, Double> metrics = Finished.run(command).metrics();
        return new Cost(metrics.get("small"), metrics.get("large"));
    }
}
