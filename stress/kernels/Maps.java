// run: | -Xmx1g |
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** HashMap, LinkedHashMap and TreeMap with boxed, string and record keys. */
public class Maps {
    record Cell(int row, int column) {}

    static final String[] WORDS = new SplittableRandom(1).longs(5_000, 0, 1L << 40).mapToObj(n -> Long.toString(n, 36))
            .toArray(String[]::new);

    static long hashed(SplittableRandom random) {
        Map<Integer, Integer> numbers = new HashMap<>();
        Map<String, Integer> words = new HashMap<>();
        Map<Cell, String> cells = new HashMap<>();
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            int key = random.nextInt(50_000);
            if (i % 5 == 0) numbers.remove(key);
            else numbers.put(key, i);
            sum += numbers.getOrDefault(key ^ 1, 0);
            String word = WORDS[key % WORDS.length];
            words.merge(word, 1, Integer::sum);
            sum += cells.computeIfAbsent(new Cell(key & 31, key >> 7), cell -> word).length();
        }
        for (Map.Entry<String, Integer> entry : words.entrySet()) {
            sum += (long) entry.getKey().hashCode() * entry.getValue();
        }
        return sum + numbers.size();
    }

    static long cached(SplittableRandom random) {
        Map<String, Integer> cache = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<String, Integer> eldest) {
                return size() > 1_000;
            }
        };
        long hits = 0;
        for (int i = 0; i < 200_000; i++) {
            String word = WORDS[random.nextInt(1 + random.nextInt(WORDS.length))];
            if (cache.get(word) != null) hits++;
            else cache.put(word, i);
        }
        return hits;
    }

    static long ordered(SplittableRandom random) {
        TreeMap<Long, Integer> tree = new TreeMap<>();
        long sum = 0;
        for (int i = 0; i < 60_000; i++) {
            tree.put(random.nextLong(1_000_000), i);
            Map.Entry<Long, Integer> below = tree.floorEntry(random.nextLong(1_000_000));
            if (below != null) sum += below.getValue();
            if (i % 2 == 0) tree.pollFirstEntry();
        }
        for (int value : tree.subMap(500_000L, 900_000L).values()) sum = sum * 3 + value;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 18, () -> {
            SplittableRandom random = new SplittableRandom(2);
            return List.of(hashed(random), cached(random), ordered(random));
        });
    }
}
