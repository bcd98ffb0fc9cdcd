// run: short | -Xms512m -Xmx512m | rate=400000 slots=200000
// run: long  | -Xms2g -Xmx2g     | rate=400000 slots=1000000

import java.util.Arrays;

/**
 * A ring of 1 KiB messages in which each request replaces the oldest. Every message lives half a second, or 2.5,
 * and then dies: too long for a nursery and too short for an old generation.
 */
public class Ring {
    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        byte[][] ring = new byte[loop.option("slots", 200_000)][];
        Arrays.setAll(ring, slot -> OpenLoop.payload(1024, ~slot));
        loop.run(thread -> request -> {
            int slot = (int) (request % ring.length);
            long oldest = OpenLoop.stamp(ring[slot]);
            ring[slot] = OpenLoop.payload(1024, request);
            return oldest;
        });
        System.out.println("ring checksum " + Arrays.deepHashCode(ring));
    }
}
