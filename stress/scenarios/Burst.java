// run: mild  | -Xms768m -Xmx768m | rate=20000 seconds=8 spike=32
// run: steep | -Xms768m -Xmx768m | rate=20000 seconds=8 spike=80

import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Requests arrive steadily, but for one second in every four each allocates {@code spike} KiB instead of one,
 * and an eighth as much again that survives. A collector that plans from the recent allocation rate starts too
 * late, and allocation has to wait for it.
 */
public class Burst {
    private record Row(long version, byte[] body) {}

    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        Row[] table = new Row[1_500_000]; // about 400 MiB
        Arrays.setAll(table, i -> new Row(0, OpenLoop.payload(224, i)));
        int[] kibBySecond = {1, 1, 1, loop.option("spike", 32)};
        SplittableRandom random = new SplittableRandom(1);

        loop.run(thread -> request -> {
            int kib = kibBySecond[(int) (request / loop.rate % kibBySecond.length)];
            long sum = 0;
            for (int done = 0; done < kib; done += 2) {
                int index = random.nextInt(table.length);
                sum += table[index].version + OpenLoop.scratch(Math.min(kib - done, 2) << 10, request);
                table[index] = new Row(request, OpenLoop.payload(224, request + done));
            }
            return sum;
        });

        long sum = 0;
        for (Row row : table) sum = OpenLoop.mix(sum, row.version + Arrays.hashCode(row.body));
        System.out.println("table checksum " + sum);
    }
}
