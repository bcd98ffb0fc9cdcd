import module java.base;

import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Opens a dump of {@link Shop} in VisualVM's heap library, and asks what VisualVM's views ask. */
public final class HeapWalk {
    public static void main(String[] arguments) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        List<Instance> articles = heap.getJavaClassByName("Shop$Article").getInstances();
        var stock = (Instance) heap.getJavaClassByName("Shop").getValueOfStaticField("STOCK");
        Outcome.check("instances and their fields",
                () -> articles.stream().mapToInt(it -> (Integer) it.getValueOfField("number"))
                        .sum() == 1233 * 1234 / 2);
        Outcome.check("system properties", () -> heap.getSystemProperties().getProperty("shop.name").equals("corner"));
        Outcome.check("the path to a root", () -> pathToRoot(articles.getFirst()).contains(stock));
        Outcome.check("retained sizes", () -> stock.getRetainedSize() > 1234 * articles.getFirst().getSize());
        Outcome.check("stacks", () -> heap.getGCRoots().stream().anyMatch(root ->
                root instanceof ThreadObjectGCRoot thread
                && Arrays.toString(thread.getStackTrace()).contains("Shop.trade(Shop.java:")));
        for (String kind : List.of(GCRoot.JNI_GLOBAL, GCRoot.JAVA_FRAME, GCRoot.STICKY_CLASS)) {
            Outcome.check("roots: " + kind,
                    () -> heap.getGCRoots().stream().anyMatch(root -> root.getKind().equals(kind)));
        }
    }

    private static List<Instance> pathToRoot(Instance start) {
        return Stream.iterate(start, it -> !it.isGCRoot(), Instance::getNearestGCRootPointer).toList();
    }
}
