// run: normal | -Xmx512m | rate=150000
// run: peak   | -Xmx768m | rate=450000

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * A stream of measurements, gathered by sensor into windows of a fifth of a second. The last twenty windows are kept.
 * Their tables and arrays double as they fill, so there are objects of every size, and many die by being outgrown.
 */
public class Windows implements OpenLoop.Service {
    private static final int KEPT = 20;

    private record Sensor(int site, int channel) {}

    private static final class Series {
        double[] values = new double[2];
        int count;

        void add(double value) {
            if (count == values.length) values = Arrays.copyOf(values, 2 * count);
            values[count++] = value;
        }
    }

    private final ArrayDeque<Map<Sensor, Series>> windows = new ArrayDeque<>();
    private final SplittableRandom random = new SplittableRandom(1);
    private final int requestsPerWindow;

    private Windows(int requestsPerWindow) {
        this.requestsPerWindow = requestsPerWindow;
    }

    @Override
    public long serve(long request) {
        if (request % requestsPerWindow == 0) {
            windows.addFirst(new HashMap<>());
            if (windows.size() > KEPT) windows.removeLast();
        }
        // A few sites send most of the measurements.
        Sensor sensor = new Sensor(random.nextInt(1 << random.nextInt(14)), random.nextInt(4));
        Series series = windows.getFirst().computeIfAbsent(sensor, _ -> new Series());
        for (int i = 0; i < 16; i++) series.add(random.nextDouble());
        Series earliest = windows.getLast().get(sensor);
        return (earliest == null ? 0 : earliest.count) + OpenLoop.scratch(3 << 10, request);
    }

    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        loop.run(_ -> new Windows(loop.rate / 5));
    }
}
