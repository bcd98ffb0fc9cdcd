import module java.base;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.binder.jvm.*;
import io.micrometer.core.instrument.binder.system.*;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Binds Micrometer's meters of the VM. Each passes, by its name and tags, if it has a value. */
public final class Meters {
    /** These may be zero on either VM. */
    private static final Pattern MAY_BE_ZERO = Pattern.compile(
            "buffer|cpu\\.usage|load\\.average|overhead|deadlocked|states|unloaded|"
                    + "promoted|after\\.gc|live\\.data|jvm\\.memory.*ZGC");

    static volatile Object garbage;

    public static void main(String[] arguments) throws Exception {
        var registry = new SimpleMeterRegistry();
        try (var collections = new JvmGcMetrics(); var pressure = new JvmHeapPressureMetrics()) {
            Stream.of(collections, pressure, new JvmMemoryMetrics(), new JvmThreadMetrics(),
                    new JvmThreadDeadlockMetrics(), new ClassLoaderMetrics(), new JvmCompilationMetrics(),
                    new ProcessorMetrics(), new UptimeMetrics(), new FileDescriptorMetrics())
                    .forEach(binder -> binder.bindTo(registry));
            for (int i = 0; i < 1000; i++) garbage = new byte[20_000];
            System.gc();
            var major = registry.find("jvm.gc.concurrent.phase.time").tag("gc", "ZGC Major Cycles")
                    .tag("cause", "System.gc()");
            while (major.timer() == null || major.timer().count() == 0) Thread.sleep(10);
            Thread.sleep(500);
            for (Meter meter : registry.getMeters()) {
                var tags = meter.getId().getTags().stream().filter(tag -> !tag.getKey().equals("compiler")).toList();
                String cause = meter.getId().getTag("cause"), name = meter.getId().getName() + " " + tags;
                double value = meter.measure().iterator().next().getValue();
                if (cause != null && !cause.equals("System.gc()")) continue;
                Outcome.check(name, () -> Double.isFinite(value) && (value != 0 || MAY_BE_ZERO.matcher(name).find()));
            }
        }
    }
}
