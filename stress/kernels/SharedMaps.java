// run: | -Xmx1g |
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.LongAdder;

/**
 * Two threads reading, merging into and resizing shared ConcurrentHashMaps. Every update commutes, so the result is
 * fixed.
 */
public class SharedMaps {
    final ConcurrentHashMap<Integer, Long> totals = new ConcurrentHashMap<>();
    final ConcurrentHashMap<Integer, LongAdder> counters = new ConcurrentHashMap<>();
    final ConcurrentHashMap<Long, Integer> owned = new ConcurrentHashMap<>();

    long work(int id) {
        SplittableRandom random = new SplittableRandom(id);
        long seen = 0;
        for (int i = 0; i < 120_000; i++) {
            int key = random.nextInt(20_000);
            totals.merge(key, (long) i, Long::sum);
            counters.computeIfAbsent(key & 1023, k -> new LongAdder()).increment();
            long mine = key * 2L + id;
            switch (i & 7) {
                case 0, 1 -> owned.put(mine, i);
                case 2 -> owned.remove(mine);
                default -> seen += owned.getOrDefault(mine, 0);
            }
        }
        return seen;
    }

    List<Long> round() throws Exception {
        FutureTask<Long> other = new FutureTask<>(() -> work(1));
        new Thread(other).start();
        long seen = work(0) + other.get(), sum = 0;
        for (var entry : totals.entrySet()) sum += entry.getKey() * entry.getValue();
        for (var entry : counters.entrySet()) sum += entry.getKey() * entry.getValue().sum();
        return List.of(seen, sum, owned.mappingCount());
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 30, () -> new SharedMaps().round());
    }
}
