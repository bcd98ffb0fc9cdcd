import module java.base;

/** The message of a NullPointerException names the failed action and where the null came from. */
public class HelpfulNulls {
    /** A linked structure with nulls at every turn. */
    static class Node {
        static Node root;
        Node next;
        long weight;
        int[][] grid = new int[2][];
        Integer boxed;

        Node find(int key, String[] names, long[][] table) { return null; }
        private void hidden() {}
        long nextWeight() { return next.weight; }
        int nextRows() { return next.grid.length; }
    }

    static int index = 1;

    static <T> T nothing() { return null; }

    static int parameter(long pad, String text) { return text.length(); }

    static int reassigned(String text) {
        text = nothing();
        return text.length();
    }

    static long warmed(Node node) { return node.next.nextRows(); }

    public static void main(String[] args) throws Exception {
        Node node = new Node();
        Show.message("field load", () -> Show.all(node.next.weight));
        Show.message("field store", () -> node.next.weight = 1L);
        Show.message("static", () -> Node.root.next.hidden());
        Show.message("this", node::nextWeight);
        Show.message("private call", () -> node.next.hidden());
        Show.message("call with arguments", () -> node.next.find(1, null, null));
        Show.message("return value", () -> node.find(1, null, null).hashCode());
        Show.message("interface call", () -> HelpfulNulls.<List<String>>nothing().add(0, "x"));
        Show.message("array length", () -> Show.all(node.grid[0].length));
        Show.message("array load", () -> Show.all(node.grid[index][0]));
        Show.message("array store", () -> node.grid[node.grid.length - 1][0] = 1);
        Show.message("large constant index", () -> (new Node[300])[299].hidden());
        Show.message("byte array", () -> { byte[] bytes = null; bytes[0] = 1; });
        Show.message("object array", () -> { Object[] objects = null; Show.all(objects[0]); });
        Show.message("double array", () -> { double[] doubles = null; doubles[0] += 1; });
        Show.message("array clone", () -> node.grid[1].clone());
        Show.message("unboxing", () -> Show.all(node.boxed + 1));
        Show.message("monitor", () -> { synchronized (node.next) { index++; } });
        Show.message("throw", () -> { throw HelpfulNulls.<Error>nothing(); });
        Show.message("parameter", () -> parameter(0, null));
        Show.message("reassigned parameter", () -> reassigned("x"));
        Show.message("two sources", () -> (index > 0 ? node.next : Node.root).hidden());
        Show.message("constant", () -> ((Node) null).hidden());
        Show.message("string switch", () -> { switch (HelpfulNulls.<String>nothing()) { case "a" -> index++; default -> index--; } });
        Show.message("for each", () -> { for (int cell : node.grid[0]) index += cell; });
        Show.message("inside the library", () -> new String((char[]) null));
        Show.message("explicit", () -> { throw new NullPointerException(); });
        Show.message("reflectively made", () -> { throw NullPointerException.class.getConstructor().newInstance(); });
        Show.message("from native code", () -> System.arraycopy(null, 0, null, 0, 0));
        Show.message("hidden frame", () -> { Function<String, Integer> length = String::length; length.apply(null); });
        Node ring = new Node();
        ring.next = ring;
        Node chain = new Node();
        chain.next = new Node();
        Node[] longWay = {ring};
        Show.message("long path", () -> longWay[0].next.next.next.next.next.next.boxed.intValue());
        for (int i = 0; i < 10 * Show.HOT; i++) warmed(ring);
        Show.message("first throw in hot, inlined code", () -> warmed(chain));
        Show.message("survives a new trace", () -> {
            try {
                Node.root.weight++;
            } catch (NullPointerException e) {
                throw e.fillInStackTrace();
            }
        });
        Show.Loader loader = new Show.Loader().add("Named", c -> c.withMethodBody("run", Show.Loader.sig("(Ljava/lang/String;)I"),
                ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> code
                        .localVariable(0, "customerName", ConstantDescs.CD_String, code.startLabel(), code.endLabel())
                        .aload(0).invokevirtual(ConstantDescs.CD_String, "length", Show.Loader.sig("()I")).ireturn()));
        Show.message("local variable table", loader.bind("Named", "run", (Object) null)::get);
    }
}
