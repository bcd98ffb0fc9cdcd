import java.util.Comparator;
import java.util.stream.Stream;

/** Uses each kind of call site that the VM links, and the parts of the library that use reflection themselves. */
public class Everyday {
    record Item(String name, double price) {}

    public static void main(String[] arguments) {
        Object cheapest = Stream.of(new Item("b", 2), new Item("a", 1)).distinct()
                .min(Comparator.comparing(Item::price)).get();
        System.out.println(switch (cheapest) {
            case Item item -> item + " costs " + "%.2f".formatted(item.price());
            default -> "nothing";
        });
    }
}
