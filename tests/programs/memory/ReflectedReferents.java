// flags: -Xms256m -Xmx256m --add-opens=java.base/java.lang.ref=ALL-UNNAMED
import module java.base;

/** Heap walkers read a referent by reflection. That must never bring back an object that was found dead. */
public class ReflectedReferents {
    record Node(int number, int[] payload) {}

    public static void main(String[] args) throws Exception {
        Field referent = Reference.class.getDeclaredField("referent");
        referent.setAccessible(true);
        int damaged = 0;
        for (int round = 0; round < 6; round++) {
            List<WeakReference<Node>> references = new ArrayList<>();
            for (int i = 0; i < 200_000; i++) references.add(new WeakReference<>(new Node(i, new int[] {i})));
            Thread collector = Show.start(System::gc);
            Node[] caught = new Node[references.size()];
            for (int i = caught.length - 1; i >= 0 && collector.isAlive(); i--) {
                caught[i] = (Node) referent.get(references.get(i));
                if (i % 64 == 0) LockSupport.parkNanos(1);
            }
            collector.join();
            for (int i = 0; i < 200; i++) Arrays.fill(new long[4096], -1);
            System.gc();
            for (int i = 0; i < caught.length; i++) {
                if (caught[i] != null && (caught[i].number() != i || caught[i].payload()[0] != i)) damaged++;
            }
        }
        Show.line("damaged", damaged);
    }
}
