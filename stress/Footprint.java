import module java.base;

/** Reads from /proc what another process keeps in memory, and how often its threads wake. */
final class Footprint {
    private static final Pattern MAPPING =
            Pattern.compile("^(\\p{XDigit}+)-(\\p{XDigit}+) (\\S+) \\S+ \\S+ \\S+ *(.*)$(?s:.*?)^Rss: +(\\d+)",
                    Pattern.MULTILINE);
    private static final Pattern SWITCHES = Pattern.compile("^voluntary_ctxt_switches:\\s+(\\d+)", Pattern.MULTILINE);

    enum Part {
        HEAP("Java heap"), CODE("generated code"), STACKS("stacks"), FILES("mapped files"),
        REST("metadata and side tables");

        final String label;

        Part(String label) { this.label = label; }
    }

    private final Path process;

    Footprint(long pid) { process = Path.of("/proc/" + pid); }

    /**
     * MiB by part. A heap that is mapped several times counts once, by the memory that its file holds.
     * A heap that has no file, such as that of HotSpot's G1, counts with the rest.
     */
    Map<Part, Double> resident() throws IOException, InterruptedException {
        Map<Part, Double> parts = new EnumMap<>(Part.class);
        NavigableSet<Long> stackPointers = stackPointers();
        for (MatchResult mapping : MAPPING.matcher(Files.readString(process.resolve("smaps"))).results().toList()) {
            long start = Long.parseUnsignedLong(mapping.group(1), 16);
            long end = Long.parseUnsignedLong(mapping.group(2), 16);
            String name = mapping.group(4);
            if (name.startsWith("/memfd:java_heap")) continue;
            Part part = name.startsWith("/") && !name.startsWith("/memfd:") ? Part.FILES
                    : mapping.group(3).contains("x") ? Part.CODE
                    : stackPointers.subSet(start, end).isEmpty() ? Part.REST : Part.STACKS;
            parts.merge(part, Long.parseLong(mapping.group(5)) / 1024.0, Double::sum);
        }
        parts.put(Part.HEAP, heapFile());
        return parts;
    }

    /** How often each thread has gone to sleep, summed by name. */
    Map<String, Long> sleeps() throws IOException {
        Map<String, Long> sleeps = new HashMap<>();
        for (String status : ofEachThread("status")) {
            String name = status.lines().findFirst().orElseThrow().replaceFirst("Name:\\s*", "");
            SWITCHES.matcher(status).results()
                    .forEach(count -> sleeps.merge(name, Long.valueOf(count.group(1)), Long::sum));
        }
        return sleeps;
    }

    /** The time for which the threads have run. */
    double cpuMillis() throws IOException {
        return ofEachThread("schedstat").stream().mapToLong(line -> Long.parseLong(line.split(" ")[0])).sum() / 1e6;
    }

    /** A sleeping thread's line ends in its stack pointer and program counter. */
    private NavigableSet<Long> stackPointers() throws IOException {
        return ofEachThread("syscall").stream().map(line -> line.strip().split(" ")).filter(words -> words.length > 2)
                .map(words -> Long.decode(words[words.length - 2])).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Java has no way to ask for a file's blocks. */
    private double heapFile() throws IOException, InterruptedException {
        Process find = new ProcessBuilder("find", process + "/fd", "-lname", "/memfd:java_heap*",
                "-exec", "stat", "-L", "-c", "%b", "{}", ";").start();
        double blocks = find.inputReader().lines().mapToLong(Long::parseLong).sum();
        find.waitFor();
        return blocks / 2048;
    }

    private List<String> ofEachThread(String file) throws IOException {
        List<String> contents = new ArrayList<>();
        try (DirectoryStream<Path> threads = Files.newDirectoryStream(process.resolve("task"))) {
            for (Path thread : threads) {
                try {
                    contents.add(Files.readString(thread.resolve(file)));
                } catch (IOException failure) {
                    if (Files.exists(thread)) throw failure;
                }
            }
        }
        return contents;
    }
}
