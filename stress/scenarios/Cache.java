// run: roomy  | -Xms4g -Xmx4g       | rate=100000
// run: normal | -Xms2560m -Xmx2560m | rate=100000
// run: tight  | -Xms1536m -Xmx1536m | rate=100000
// run: peak   | -Xms1536m -Xmx1536m | rate=180000
// run: busy   | -Xms2560m -Xmx2560m | rate=100000 threads=2
// run: parked | -Xms2560m -Xmx2560m | rate=100000 threads=2 park=1

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.SplittableRandom;

/**
 * A least-recently-used cache of a million entries, about 1 GiB. A hit relinks old objects, a miss replaces an
 * old entry with a young one, and every request leaves 6 KiB of short-lived garbage.
 */
public class Cache implements OpenLoop.Service {
    private static final int ENTRIES = 1_000_000;

    private record Value(String name, long version, byte[] body) {}

    private final LinkedHashMap<Long, Value> entries;
    private final SplittableRandom random;
    private final int capacity;

    Cache(int shard, int capacity) {
        this.capacity = capacity;
        entries = new LinkedHashMap<>(2 * capacity, 0.75f, true);
        random = new SplittableRandom(shard);
        for (long key = capacity - 1; key >= 0; key--) entries.put(key, load(key, 0));
    }

    private Value load(long key, long version) {
        return new Value("item/" + key, version, OpenLoop.payload(random.nextInt(64, 1664), key + version));
    }

    @Override
    public long serve(long request) {
        double uniform = random.nextDouble();
        long key = (long) (uniform * uniform * 4 * capacity); // low keys are hot; about half the requests miss
        Value value = entries.get(key);
        if (value == null) {
            entries.pollFirstEntry();
            entries.put(key, value = load(key, request));
        }
        return OpenLoop.scratch(6 << 10, request) + OpenLoop.stamp(value.body) + value.name.length();
    }

    private long checksum() {
        long sum = 0;
        for (var entry : entries.entrySet()) {
            Value value = entry.getValue();
            sum = OpenLoop.mix(sum,
                    entry.getKey() + value.name.hashCode() + value.version + Arrays.hashCode(value.body));
        }
        return sum;
    }

    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        Cache[] shards = new Cache[loop.threads];
        loop.run(thread -> shards[thread] = new Cache(thread, ENTRIES / shards.length));
        for (Cache shard : shards) System.out.println(shard.entries.size() + " entries, checksum " + shard.checksum());
    }
}
