// flags: -Xmx64m
import module java.base;

/** Identity hashes, reference equality, locks and contents stay the same while objects move. */
public class ObjectIdentity {
    static final Object CONSTANT = new Object();
    static volatile Object alias = CONSTANT;

    static class Node implements Cloneable {
        Node next;
        int value;
        Node copy() throws CloneNotSupportedException { return (Node) clone(); }
    }

    static Object sample(int i) {
        return switch (i % 6) {
            case 0 -> new Object();
            case 1 -> new byte[i % 17];
            case 2 -> new Node();
            case 3 -> new Object[i % 5];
            case 4 -> String.valueOf(i);
            default -> new long[i % 3000 == 5 ? 70_000 : 1];
        };
    }

    static Object stableHashes() {
        Object[] objects = new Object[30_000];
        int[] hashes = new int[objects.length];
        for (int i = 0; i < objects.length; i++) objects[i] = sample(i);
        Map<Object, Integer> byIdentity = new IdentityHashMap<>();
        int faults = 0;
        for (int round = 0; round < 4; round++) {
            for (int i = round; i < objects.length; i += 4) {
                hashes[i] = System.identityHashCode(objects[i]);
                byIdentity.put(objects[i], i);
            }
            System.gc();
            for (int i = 0; i < objects.length; i++) {
                if (i % 4 > round) continue;
                synchronized (objects[i]) {
                    if (System.identityHashCode(objects[i]) != hashes[i] || byIdentity.get(objects[i]) != i) faults++;
                }
            }
        }
        return Show.all(faults, IntStream.of(hashes).distinct().count() > 29_000, IntStream.of(hashes).map(h -> h & 255).distinct().count());
    }

    static int racedFirstHash() throws Exception {
        Object[] objects = Stream.generate(Object::new).limit(40_000).toArray();
        Queue<int[]> seen = new ConcurrentLinkedQueue<>();
        CyclicBarrier gate = new CyclicBarrier(3);
        Show.parallel(3, () -> {
            int[] hashes = new int[objects.length];
            boolean locking = gate.await() == 0;
            for (int i = 0; i < hashes.length; i++) {
                if (locking) synchronized (objects[i]) { hashes[i] = objects[i].hashCode(); }
                else hashes[i] = objects[i].hashCode();
            }
            seen.add(hashes);
        });
        return (int) seen.stream().filter(hashes -> !Arrays.equals(hashes, seen.peek())).count();
    }

    static boolean acrossWait() throws Exception {
        Node node = new Node();
        synchronized (node) {
            int hash = node.hashCode();
            node.wait(5);
            System.gc();
            Node copy = node.copy();
            return hash == node.hashCode() && !Thread.holdsLock(copy) && (copy.hashCode() != hash || node.copy().hashCode() != hash);
        }
    }

    /** Compares and writes through a local, a field, an array element and a constant that name the same objects. */
    static Object aliases() {
        Node local = new Node(), holder = new Node();
        Node[] array = {local};
        holder.next = local;
        int faults = 0;
        for (int i = 0; i < 600_000; i++) {
            if (local != holder.next || array[0] != local || alias != CONSTANT || holder.getClass() != Node.class) faults++;
            local.value++;
            holder.next.value++;
            array[0].value++;
            if (i % 16 == 0) Show.churn(1);
        }
        return Show.all(faults, local.value);
    }

    static long longList() {
        Node head = null;
        for (int i = 0; i < 400_000; i++) {
            Node node = new Node();
            node.next = head;
            node.value = i;
            head = node;
        }
        System.gc();
        long sum = 0;
        for (Node node = head; node != null; node = node.next) sum += node.value;
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        Show.value("stable hashes", ObjectIdentity::stableHashes);
        Show.value("a list too long to mark recursively", ObjectIdentity::longList);
        Show.whileCollecting(() -> {
            Show.value("threads that disagree on a first hash", ObjectIdentity::racedFirstHash);
            Show.value("across wait and clone", ObjectIdentity::acrossWait);
            Show.value("aliases", ObjectIdentity::aliases);
        });
        Show.line("hash of null", System.identityHashCode(null));
    }
}
