// run: | -Xms1536m -Xmx1536m | rate=100000 collect=1

/**
 * A queue that is one linked list of 20 million nodes, so marking it cannot be shared between threads. Some nodes
 * have a leaf on each side of the link, so a depth-first mark stack grows whichever field it follows first.
 * Requests append at the tail and remove at the head: a dead node that is kept keeps every later one.
 */
public class Chain implements OpenLoop.Service {
    private static final int NODES = 20_000_000;

    private record Leaf(int value) {}

    private static final class Node {
        Leaf before;
        Node next;
        Leaf after;
        int value;

        long sum() {
            return before == null ? value : value + 3L * before.value + 5L * after.value;
        }
    }

    private Node head = new Node(), tail = head;
    private int appended;

    private void append() {
        tail = tail.next = new Node();
        tail.value = ++appended;
        if (appended % 16 == 0) {
            tail.before = new Leaf(appended / 16);
            tail.after = new Leaf(~appended);
        }
    }

    @Override
    public long serve(long request) {
        long sum = OpenLoop.scratch(3 << 10, request);
        for (int i = 0; i < 8; i++) {
            append();
            sum += head.sum();
            head = head.next;
        }
        return sum;
    }

    public static void main(String[] args) throws InterruptedException {
        Chain chain = new Chain();
        for (int i = 1; i < NODES; i++) chain.append();
        new OpenLoop(args).run(thread -> chain);

        long length = 0, sum = 0;
        for (Node node = chain.head; node != null; node = node.next, length++) sum = OpenLoop.mix(sum, node.sum());
        System.out.println(length + " nodes, checksum " + sum);
    }
}
