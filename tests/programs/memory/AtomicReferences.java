// flags: -Xmx48m --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import module java.base;
import jdk.internal.misc.Unsafe;

/** Atomic operations on references, and the concurrent collections built on them, while the collector moves objects. */
public class AtomicReferences {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final long SLOT = UNSAFE.objectFieldOffset(Holder.class, "slot");
    static Object shared;

    record Box(int value) {}
    record Link(int value, Link next) {}
    static class Holder { volatile Object slot; }

    /** An uncontended strong CAS must succeed even when the field still holds an object's old address. */
    static int staleFields() throws Exception {
        Holder[] holders = new Holder[20_000];
        Box[] expected = new Box[holders.length];
        Object[] elements = new Object[holders.length];
        for (int i = 0; i < holders.length; i++) {
            holders[i] = new Holder();
            elements[i] = holders[i].slot = expected[i] = new Box(i);
        }
        Field field = AtomicReferences.class.getDeclaredField("shared");
        Object staticBase = UNSAFE.staticFieldBase(field);
        long staticOffset = UNSAFE.staticFieldOffset(field);
        int faults = 0;
        for (int round = 0; round < 9; round++) {
            shared = expected[0];
            System.gc();
            if (!UNSAFE.compareAndSetReference(staticBase, staticOffset, expected[0], null)) faults++;
            for (int i = 0; i < holders.length; i++) {
                Box old = expected[i], next = expected[i] = new Box(i);
                long offset = Unsafe.ARRAY_OBJECT_BASE_OFFSET + (long) i * Unsafe.ARRAY_OBJECT_INDEX_SCALE;
                if (round % 2 == 0 && UNSAFE.compareAndExchangeReference(holders[i], SLOT, next, null) != old) faults++;
                boolean swapped = switch (round % 3) {
                    case 0 -> UNSAFE.compareAndSetReference(elements, offset, old, next);
                    case 1 -> UNSAFE.compareAndExchangeReference(elements, offset, old, next) == old;
                    default -> UNSAFE.getAndSetReference(elements, offset, next) == old;
                };
                if (!swapped || !UNSAFE.compareAndSetReference(holders[i], SLOT, old, next)) faults++;
            }
        }
        return faults;
    }

    /** Objects whose only reference hops between slots must all survive. */
    static long passedAround() throws Exception {
        AtomicReferenceArray<Box> slots = new AtomicReferenceArray<>(1024);
        for (int i = 0; i < slots.length(); i++) slots.set(i, new Box(i));
        AtomicLong total = new AtomicLong();
        Show.parallel(3, () -> {
            Box inHand = new Box(1_000_000);
            for (int i = 0; i < 60_000; i++) inHand = slots.getAndSet(i * 37 & 1023, i % 5 == 0 ? new Box(inHand.value) : inHand);
            total.addAndGet(inHand.value);
        });
        for (int i = 0; i < slots.length(); i++) total.addAndGet(slots.get(i).value);
        return total.get();
    }

    static Object collections() throws Exception {
        AtomicReference<Link> stack = new AtomicReference<>();
        ConcurrentHashMap<Integer, Box> map = new ConcurrentHashMap<>();
        ConcurrentLinkedQueue<Box> queue = new ConcurrentLinkedQueue<>();
        ConcurrentSkipListSet<Integer> set = new ConcurrentSkipListSet<>();
        ReentrantLock lock = new ReentrantLock();
        LongAdder taken = new LongAdder();
        int[] guarded = {0};
        Show.parallel(4, () -> {
            for (int i = 0; i < 5000; i++) {
                int value = i;
                stack.updateAndGet(top -> new Link(value, top));
                map.merge(i % 997, new Box(1), (a, b) -> new Box(a.value + b.value));
                queue.add(new Box(i));
                taken.add(queue.remove().value);
                set.add(i % 300);
                lock.lock();
                guarded[0]++;
                lock.unlock();
            }
        });
        return Show.all(Stream.iterate(stack.get(), Objects::nonNull, Link::next).mapToLong(Link::value).sum(),
                map.values().stream().mapToInt(Box::value).sum(), taken.sum(), set.size(), guarded[0],
                IntStream.range(0, 20_000).parallel().mapToObj(Box::new).mapToLong(Box::value).sum());
    }

    static Object neighbouringBytes() throws Exception {
        byte[] bytes = new byte[4];
        AtomicInteger lanes = new AtomicInteger();
        Show.parallel(4, () -> {
            int lane = lanes.getAndIncrement();
            for (int i = 0; i < 20_001 + lane; i++) UNSAFE.getAndAddByte(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + lane, (byte) 1);
        });
        return bytes;
    }

    public static void main(String[] args) throws Throwable {
        Show.value("faults on stale fields", AtomicReferences::staleFields);
        Show.whileCollecting(() -> {
            Show.value("passed around", AtomicReferences::passedAround);
            Show.value("collections", AtomicReferences::collections);
            Show.value("neighbouring bytes", AtomicReferences::neighbouringBytes);
        });
        Show.value("allocateInstance", () -> UNSAFE.allocateInstance(Link.class));
        Show.value("allocateInstance of an interface", () -> UNSAFE.allocateInstance(Runnable.class));
    }
}
