// run: | -Xmx1g |

/** Allocation and tracing: many short-lived binary trees beside one that lives for the whole round. */
public class TreeAllocation {
    static final class Node {
        final Node left, right;
        final int weight;

        Node(Node left, Node right, int weight) {
            this.left = left;
            this.right = right;
            this.weight = weight;
        }
    }

    static Node grow(int depth, int seed) {
        if (depth == 0) return new Node(null, null, seed & 15);
        return new Node(grow(depth - 1, seed * 2), grow(depth - 1, seed * 2 + 1), depth);
    }

    static long weigh(Node node) {
        return node.left == null ? node.weight : node.weight + weigh(node.left) + weigh(node.right);
    }

    static long round() {
        Node resident = grow(18, 1);
        long total = 0;
        for (int depth = 4; depth <= 16; depth += 4) {
            for (int i = 0; i < 1 << (19 - depth); i++) total += weigh(grow(depth, i));
        }
        return total * 31 + weigh(resident);
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 36, TreeAllocation::round);
    }
}
