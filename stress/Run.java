import module java.base;

/** One way to run a benchmark. Each header line {@code // run: LABEL | FLAGS | ARGUMENTS} of its source is one. */
record Run(Path source, String label, String flags, String arguments) {
    private static final Pattern HEADER = Pattern.compile("^// run:(.*)\\|(.*)\\|(.*)$", Pattern.MULTILINE);
    private static final Pattern METRIC = Pattern.compile("^#metric (\\S+) (\\S+)$", Pattern.MULTILINE);

    static List<Run> allIn(Path... folders) throws IOException {
        List<Run> runs = new ArrayList<>();
        for (Path folder : folders) {
            try (Stream<Path> files = Files.list(folder)) {
                for (Path file : files.sorted().toList()) {
                    HEADER.matcher(Files.readString(file)).results()
                            .forEach(line ->
                                    runs.add(new Run(file, line.group(1).strip(), line.group(2), line.group(3))));
                }
            }
        }
        return runs;
    }

    /** The runs that each name stands for: all, a folder's, a class's, or one. */
    static List<Run> select(List<Run> all, List<String> names) {
        List<Run> selected = new ArrayList<>();
        for (String name : names) {
            if (!selected.addAll(all.stream()
                    .filter(run -> List.of("all", run.folder(), run.mainClass(), run.name()).contains(name))
                    .toList())) {
                throw new IllegalArgumentException(name + " is none of " + all.stream().map(Run::name).toList());
            }
        }
        return selected;
    }

    /** The figures that a benchmark wrote to its standard error. */
    static Map<String, Double> metrics(String errors) {
        return METRIC.matcher(errors).results()
                .collect(Collectors.toMap(line -> line.group(1), line -> Double.valueOf(line.group(2))));
    }

    String folder() { return source.getParent().getFileName().toString(); }

    String mainClass() { return source.getFileName().toString().replace(".java", ""); }

    String name() { return label.isEmpty() ? mainClass() : mainClass() + ":" + label; }

    /** The name, as a part of a file's. */
    String slug() { return name().replace(':', '-'); }

    /** {@code moreFlags} come after the run's own, and so override them. The collector is ZGC unless they name one. */
    List<String> command(String vm, String classPath, List<String> moreFlags) {
        List<String> command = new ArrayList<>(List.of(vm, "-cp", classPath));
        if (moreFlags.stream().noneMatch(flag -> flag.matches("-XX:\\+Use\\w+GC"))) command.add("-XX:+UseZGC");
        command.addAll(words(flags));
        command.addAll(moreFlags);
        command.addAll(words(mainClass() + " " + arguments));
        return command;
    }

    private static List<String> words(String text) { return new Scanner(text).tokens().toList(); }
}
