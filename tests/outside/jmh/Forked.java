package sample;

import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Threads;
import org.openjdk.jmh.infra.Blackhole;

/** Shows that JMH can fork this VM and measure in it. The figures are not judged. */
@State(Scope.Benchmark)
public class Forked {
    private int size = 100;

    @Setup
    public void requireTheVmUnderTest() {
        String name = System.getProperty("java.vm.name");
        if (!name.startsWith(System.getProperty("expected.vm"))) throw new IllegalStateException("forked " + name);
    }

    @Benchmark
    public int stream() {
        return IntStream.range(0, size).map(i -> i * i).sum();
    }

    @Benchmark
    @Threads(2)
    public void allocate(Blackhole sink) {
        sink.consume(new int[size]);
    }
}
