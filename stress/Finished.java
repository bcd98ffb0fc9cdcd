import module java.base;

/** What a benchmark's process printed. Its metrics include {@code wall_ms}, the time from start to exit. */
record Finished(String output, Map<String, Double> metrics) {
    /** Runs a command that must succeed, in an empty folder. */
    static Finished run(List<String> command) throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory("stress"), errors = Files.createTempFile("stress", ".err");
        try {
            long start = System.nanoTime();
            Process process = new ProcessBuilder(command).directory(folder.toFile())
                    .redirectError(errors.toFile()).start();
            String output = process.inputReader().readAllAsString();
            if (process.waitFor() != 0) throw new AssertionError(command + " failed:\n" + Files.readString(errors));
            double wall = (System.nanoTime() - start) / 1e6;
            Map<String, Double> metrics = new HashMap<>(Run.metrics(Files.readString(errors)));
            metrics.put("wall_ms", wall);
            return new Finished(output, metrics);
        } finally {
            Files.delete(errors);
            try (Stream<Path> files = Files.walk(folder)) {
                for (Path file : files.toList().reversed()) Files.delete(file);
            }
        }
    }
}
