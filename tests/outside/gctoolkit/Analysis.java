import module java.base;

import com.microsoft.gctoolkit.GCToolKit;
import com.microsoft.gctoolkit.aggregator.*;
import com.microsoft.gctoolkit.event.zgc.*;
import com.microsoft.gctoolkit.io.SingleGCLogFile;

/** Has GCToolKit read logs, and checks what it makes of the collections in them. */
public final class Analysis {
    @Collates(Listener.class)
    public static final class Cycles extends Aggregation {
        final List<MinorZGCCycle> minors = new ArrayList<>();
        final List<MajorZGCCycle> majors = new ArrayList<>();

        @Override
        public boolean hasWarning() {
            return false;
        }

        @Override
        public boolean isEmpty() {
            return minors.isEmpty();
        }
    }

    @Aggregates(EventSource.ZGC)
    public static final class Listener extends Aggregator<Cycles> {
        public Listener(Cycles cycles) {
            super(cycles);
            register(MinorZGCCycle.class, cycles.minors::add);
            register(MajorZGCCycle.class, cycles.majors::add);
        }
    }

    public static void main(String[] logs) throws Exception {
        for (String log : logs) {
            var toolKit = new GCToolKit();
            var cycles = new Cycles();
            toolKit.loadAggregation(cycles);
            var vm = toolKit.analyze(new SingleGCLogFile(Path.of(log)));
            long minors = Files.readAllLines(Path.of(log)).stream()
                    .filter(line -> line.matches(".*Minor Collection.*->.*")).count();
            Outcome.check(log + ": the collector", vm::isZGC);
            Outcome.check(log + ": each minor collection", () -> minors > 0 && cycles.minors.size() >= minors);
            Outcome.check(log + ": a minor collection's figures",
                    () -> hasFigures(cycles.minors.getLast().getYoungCycle()));
            Outcome.check(log + ": the explicit collection", () -> hasFigures(cycles.majors.getLast().getOldCycle()));
        }
        System.exit(0);
    }

    private static boolean hasFigures(ZGCCycle cycle) {
        return cycle.getPauseMarkEndTimeStamp() != null && cycle.getConcurrentMarkDuration() > 0
                && cycle.getMarkStart().getUsed() > 0 && cycle.getRelocateEnd().getCapacity() <= 64 << 10
                && cycle.getLiveSummary().getMarkEnd() > 0;
    }
}
