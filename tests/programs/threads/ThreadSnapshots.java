import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import module java.base;

/** What a dump of all threads says of where each has stopped, and of the monitors that it holds. */
public class ThreadSnapshots {
    static final class Outer {}
    static final class Inner {}
    static final class Gate {}

    static void holding(int depth, Show.Action stop) throws Throwable {
        if (depth % 20 != 0) holding(depth - 1, stop);
        else synchronized (depth == 0 ? new Inner() : new Outer()) {
            if (depth == 0) stop.run();
            else holding(depth - 1, stop);
        }
    }

    static void start(Thread.Builder builder, String name, Thread.State state, Show.Action stop) throws InterruptedException {
        Show.await(builder.name("watched " + name).start(Show.task(() -> holding(40, stop))), state);
    }

    /** A thread's state and its lines about locks, each with the number of `holding` frames above it. */
    static String summary(String section) {
        List<String> lines = section.lines().map(String::strip).toList(), notes = new ArrayList<>();
        int frames = 0;
        for (String line : lines) {
            if (line.contains("ThreadSnapshots.holding(")) frames++;
            if (line.contains("ThreadSnapshots.holding(") && frames == 1) notes.add(line);
            if (line.startsWith("- ")) notes.add(frames + line.substring(1).replaceAll("@\\p{XDigit}+", ""));
        }
        return lines.getFirst().replaceAll("^#\\d+ | \\S+$", "") + " " + notes;
    }

    public static void main(String[] args) throws Throwable {
        Gate taken = new Gate(), free = new Gate();
        Path dump = Path.of("threads.txt").toAbsolutePath();
        synchronized (taken) {
            for (Thread.Builder builder : List.of(Thread.ofPlatform().daemon(), Thread.ofVirtual())) {
                start(builder, "parked", Thread.State.WAITING, () -> { while (true) LockSupport.park(free); });
                start(builder, "blocked", Thread.State.BLOCKED, () -> { synchronized (taken) { taken.notify(); } });
                start(builder, "waiting", Thread.State.TIMED_WAITING, () -> { synchronized (free) { while (true) free.wait(600_000); } });
            }
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        }
        Stream.of(Files.readString(dump).split("\n\n")).filter(section -> section.contains("\"watched "))
                .map(ThreadSnapshots::summary).sorted().forEach(System.out::println);
    }
}
