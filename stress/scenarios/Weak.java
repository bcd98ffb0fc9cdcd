// run: | -Xms1g -Xmx1g | rate=50000 collect=1

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.SplittableRandom;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Two million items, each behind a weak or a soft reference; some also key a WeakHashMap or have a Cleaner.
 * Requests read references and drop items. Output never depends on when a reference is cleared, only on this:
 * none is cleared while its item is held, and every dropped item is cleaned in the end.
 */
public class Weak implements OpenLoop.Service {
    private static final int ITEMS = 2_000_000;

    private record Item(long id) {}

    private final Item[] held = new Item[ITEMS];
    private final Reference<?>[] references = new Reference<?>[ITEMS];
    private final WeakHashMap<Item, Long> notes = new WeakHashMap<>(ITEMS / 2);
    private final Cleaner cleaner = Cleaner.create();
    private final AtomicLong cleaned = new AtomicLong();
    private final SplittableRandom random = new SplittableRandom(1);
    private long nextId, registered;

    Weak() {
        for (int slot = 0; slot < ITEMS; slot++) replace(slot);
    }

    private void replace(int slot) {
        Item item = held[slot] = new Item(nextId++);
        references[slot] = slot % 4 == 0 ? new SoftReference<>(item) : new WeakReference<>(item);
        if (slot % 8 == 1) notes.put(item, item.id * 3);
        if (slot % 8 == 2) {
            cleaner.register(item, cleaned::incrementAndGet);
            registered++;
        }
    }

    private long read(int slot) {
        Item item = held[slot];
        if (references[slot].get() != item) throw new AssertionError("lost the reference to " + item);
        return slot % 8 == 1 ? notes.get(item) : item.id;
    }

    @Override
    public long serve(long request) {
        replace(random.nextInt(ITEMS));
        return read(random.nextInt(ITEMS)) + read(random.nextInt(ITEMS)) + OpenLoop.scratch(4 << 10, request);
    }

    public static void main(String[] args) throws InterruptedException {
        Weak weak = new Weak();
        new OpenLoop(args).run(thread -> weak);

        long dropped = weak.registered - ITEMS / 8;
        for (int attempt = 0; attempt < 10 && weak.cleaned.get() < dropped; attempt++) {
            System.gc();
            Thread.sleep(200);
        }
        long sum = 0;
        for (int slot = 0; slot < ITEMS; slot++) sum = OpenLoop.mix(sum, weak.read(slot));
        System.out.println("items " + sum + ", cleaned " + weak.cleaned + " of " + dropped);
        Reference.reachabilityFence(weak);
    }
}
