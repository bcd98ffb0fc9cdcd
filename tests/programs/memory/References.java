// also: collectors
// flags: -Xmx64m
import module java.base;

/** Soft, weak, phantom and final references and cleaners, and the order of their strengths. */
@SuppressWarnings("removal")
public class References {
    static final Semaphore FINALIZED = new Semaphore(0);
    static volatile Phoenix risen;
    static Object strong;

    /** Makes itself reachable again when finalized. */
    static class Phoenix {
        final int[] payload = {42};
        @Override protected void finalize() {
            risen = this;
            FINALIZED.release();
        }
    }

    /** Is finalized although its constructor fails, and throws from its finalizer. */
    static class Unfinished {
        Unfinished() { throw new IllegalStateException(); }
        @Override protected void finalize() {
            FINALIZED.release();
            throw new Error("ignored");
        }
    }

    /** A reference whose own fields are strong. */
    static class Entry extends WeakReference<Object> {
        final int[] value;
        Entry(Object key, int value, ReferenceQueue<Object> queue) {
            super(key, queue);
            this.value = new int[] {value};
        }
    }

    static void basics() throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        strong = new Object();
        WeakReference<Object> first = new WeakReference<>(strong, queue), second = new WeakReference<>(strong),
                cleared = new WeakReference<>(strong, queue);
        cleared.clear();
        System.gc();
        Show.line("kept while reachable", Show.all(first.get() == strong, second.refersTo(strong), cleared.get(), queue.poll()));
        strong = null;
        Show.line("cleared together", Show.all(Show.collectUntil(() -> first.refersTo(null)), second.get()));
        Show.line("enqueued once", Show.all(queue.remove(10_000) == first, queue.remove(50), first.enqueue()));

        Object[] keys = Stream.generate(Object::new).limit(20_000).toArray();
        Entry[] entries = new Entry[keys.length];
        for (int i = 0; i < keys.length; i++) entries[i] = new Entry(keys[i], i, queue);
        System.gc();
        for (int i = 1; i < keys.length; i += 2) keys[i] = null;
        Show.collectUntil(() -> IntStream.range(0, keys.length).allMatch(i -> entries[i].refersTo(keys[i])));
        long sum = 0;
        for (int i = 0; i < keys.length / 2; i++) sum += ((Entry) queue.remove(10_000)).value[0];
        Show.line("half of a table", Show.all(sum, IntStream.range(0, keys.length).allMatch(i -> entries[i].get() == keys[i])));
    }

    static void finalization() throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        strong = new Phoenix();
        WeakReference<Object> weak = new WeakReference<>(strong), inner = new WeakReference<>(((Phoenix) strong).payload);
        PhantomReference<Object> phantom = new PhantomReference<>(strong, queue);
        strong = null;
        Show.line("finalized", Show.collectUntil(FINALIZED::tryAcquire));
        System.gc();
        Show.line("risen", Show.all(risen.payload, weak.get(), inner.get(), phantom.refersTo(risen), phantom.get(), queue.poll()));
        risen = null;
        Show.line("phantom comes last", Show.all(Show.collectUntil(() -> queue.poll() == phantom), phantom.refersTo(null), risen));
        Show.value("failed constructor", Unfinished::new);
        Show.line("is finalized too", Show.collectUntil(FINALIZED::tryAcquire));
    }

    static void softness() throws Exception {
        SoftReference<Object[]> soft = new SoftReference<>(new Object[] {new Object()});
        WeakReference<Object> behind = new WeakReference<>(soft.get()[0]);
        System.gc();
        Show.line("a softly reachable object keeps its weak references", soft.refersTo(null) || !behind.refersTo(null));
        Show.line("cleared before any refusal", Show.all(Show.outcome(() -> new long[1 << 30]), soft.refersTo(null)));
        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 1500; i++) cache.add(new SoftReference<>(new byte[100_000]));
        Show.line("a soft cache gives way", cache.stream().anyMatch(reference -> reference.refersTo(null)));
    }

    /** What get() hands out while the collector runs must stay alive and intact. */
    static void racingGet() {
        Object[] rescued = new Object[2000];
        Entry[] entries = new Entry[rescued.length];
        int faults = 0;
        for (int step = 0; step < 300_000; step++) {
            int i = step % rescued.length;
            if (rescued[i] != null) {
                if (entries[i].get() != rescued[i] || ((int[]) rescued[i])[0] != i) faults++;
                rescued[i] = null;
            } else if (entries[i] == null || (rescued[i] = entries[i].get()) == null) {
                entries[i] = new Entry(new int[] {i}, i, null);
            }
        }
        Show.line("racing get faults", faults);
    }

    public static void main(String[] args) throws Throwable {
        basics();
        finalization();
        Show.whileCollecting(References::racingGet);
        softness();
        AtomicInteger cleaned = new AtomicInteger();
        Cleaner cleaner = Cleaner.create();
        Object fenced = new Object();
        cleaner.register(fenced, () -> cleaned.addAndGet(1000));
        for (int i = 0; i < 100; i++) cleaner.register(new Object(), cleaned::incrementAndGet);
        Show.line("cleaner", Show.all(Show.collectUntil(() -> cleaned.get() >= 100), cleaned));
        Reference.reachabilityFence(fenced);
    }
}
