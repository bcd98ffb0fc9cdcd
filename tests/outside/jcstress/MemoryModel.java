package sample;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.util.concurrent.atomic.AtomicReference;
import org.openjdk.jcstress.annotations.*;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.I_Result;

/** Races whose outcomes the memory model limits; any that is not listed is forbidden. Collections run all the while. */
public final class MemoryModel {
    record Box(int value) {}

    @JCStressTest @State
    @Outcome(id = {"0, 1", "1, 0", "1, 1"}, expect = ACCEPTABLE, desc = "Volatile accesses have one order")
    public static class VolatileOrder {
        volatile int x, y;

        @Actor public void first(II_Result r) { x = 1; r.r1 = y; }

        @Actor public void second(II_Result r) { y = 1; r.r2 = x; }
    }

    @JCStressTest @State
    @Outcome(id = {"-1", "42"}, expect = ACCEPTABLE, desc = "A volatile write publishes the writes before it")
    public static class VolatilePublication {
        int data;
        volatile boolean ready;

        @Actor public void write() { data = 42; ready = true; }

        @Actor public void read(I_Result r) { r.r1 = ready ? data : -1; }
    }

    @JCStressTest @State
    @Outcome(id = {"-1", "42"}, expect = ACCEPTABLE, desc = "A final field is set even when its object comes by a race")
    public static class FinalField {
        Box box;

        @Actor public void write() { box = new Box(42); }

        @Actor public void read(I_Result r) {
            Box seen = box;
            r.r1 = seen == null ? -1 : seen.value();
        }
    }

    @JCStressTest @State
    @Outcome(id = "2", expect = ACCEPTABLE,
            desc = "A monitor excludes, also while the hash that shares its word is made")
    public static class Monitor {
        int count;

        @Actor public synchronized void first() { count++; }

        @Actor public void second() {
            int hash = hashCode();
            synchronized (this) { count += hash == hashCode() ? 1 : 10; }
        }

        @Arbiter public void total(I_Result r) { r.r1 = count; }
    }

    @JCStressTest @State
    @Outcome(id = {"1, 0", "0, 1"}, expect = ACCEPTABLE,
            desc = "Exactly one swap wins, wherever the expected object has moved")
    public static class ReferenceSwap {
        final Box initial = new Box(0);
        final AtomicReference<Box> cell = new AtomicReference<>(initial);

        @Actor public void first(II_Result r) { r.r1 = cell.compareAndSet(initial, new Box(1)) ? 1 : 0; }

        @Actor public void second(II_Result r) {
            r.r2 = cell.compareAndExchange(initial, new Box(2)) == initial ? 1 : 0;
        }
    }
}
