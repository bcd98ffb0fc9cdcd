// run: inline | -Xms1536m -Xmx1536m | rate=20000 arrays=25
// run: beside | -Xms1536m -Xmx1536m | rate=20000 arrays=25 beside=1

import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Replaces {@code arrays} big arrays a second, of 256 KiB to 64 MiB, while small requests store young objects
 * into one huge array. Shows fragmentation, zeroing and time to safepoint. Inline, some requests make the big
 * arrays and wait for them; beside, another thread does, and requests see only the damage to bystanders.
 */
public class BigArrays {
    private static final int STRIDE = 512;

    private final Object[] slots = new Object[48];
    private final SplittableRandom random = new SplittableRandom(1);

    private void replace(int slot) {
        int words = (int) ((32 << 10) * Math.pow(256, random.nextDouble()));
        slots[slot] = switch (slot % 3) {
            case 0 -> OpenLoop.payload(words * Long.BYTES, random.nextLong());
            case 1 -> numbers(words);
            default -> references(slots[slot] instanceof Long[] old ? Arrays.copyOf(old, words) : new Long[words]);
        };
    }

    private void replaceAny() {
        replace(random.nextInt(slots.length));
    }

    private long[] numbers(int length) {
        long[] numbers = new long[length];
        for (int i = 0; i < length; i += STRIDE) numbers[i] = random.nextLong();
        return numbers;
    }

    private Long[] references(Long[] array) {
        for (int i = random.nextInt(STRIDE); i < array.length; i += STRIDE) array[i] = random.nextLong();
        return array;
    }

    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        BigArrays big = new BigArrays();
        for (int slot = 0; slot < big.slots.length; slot++) big.replace(slot);
        int perSecond = loop.option("arrays", 25);
        boolean beside = loop.option("beside", 0) != 0;
        Thread batch = Thread.ofPlatform().name("batch").daemon().unstarted(() -> {
            long start = System.nanoTime();
            for (int i = 0; i < perSecond * (loop.warmup + loop.seconds); i++) {
                OpenLoop.sleepUntil(start + i * 1_000_000_000L / perSecond);
                big.replaceAny();
            }
        });

        Long[] index = new Long[8 << 20];
        SplittableRandom random = new SplittableRandom(2);
        loop.run(thread -> request -> {
            if (beside && request == 0) batch.start();
            if (!beside && request % (loop.rate / perSecond) == 0) big.replaceAny();
            index[random.nextInt(index.length)] = request;
            return OpenLoop.scratch(4 << 10, request);
        });

        batch.join();
        System.out.println("arrays " + Arrays.deepHashCode(big.slots) + ", index " + Arrays.hashCode(index));
    }
}
