// run: | -Xmx1g |
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Stream pipelines, collectors and composed lambdas, over long sources and over many short ones. */
public class Streams {
    enum Region { NORTH, SOUTH, EAST, WEST }

    record Item(int product, int count, int cents) {
        long price() { return (long) count * cents; }
    }

    record Order(int id, String customer, Region region, List<Item> items) {
        long price() { return items.stream().mapToLong(Item::price).sum(); }
    }

    static List<Order> orders() {
        SplittableRandom random = new SplittableRandom(3);
        return IntStream.range(0, 50_000).mapToObj(id -> new Order(
                id, "c" + random.nextInt(2_000), Region.values()[random.nextInt(4)],
                random.ints(1 + random.nextInt(5), 0, 500)
                        .mapToObj(p -> new Item(p, 1 + random.nextInt(9), 100 + p * 7)).toList())).toList();
    }

    static List<Object> round(List<Order> orders) {
        Map<Region, Long> revenue = orders.stream()
                .collect(Collectors.groupingBy(Order::region, TreeMap::new, Collectors.summingLong(Order::price)));
        long products = orders.stream().flatMap(o -> o.items().stream()).filter(item -> item.count() > 8)
                .map(Item::product).distinct().count();
        String best = orders.stream().collect(Collectors.toMap(Order::customer, Order::price, Long::sum))
                .entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue(Comparator.reverseOrder())
                        .thenComparing(Map.Entry.comparingByKey()))
                .limit(3).map(Map.Entry::getKey).collect(Collectors.joining("/"));
        long bulk = orders.stream().filter(o -> o.items().stream().anyMatch(item -> item.price() > 20_000)).count();
        IntUnaryOperator mix = ((IntUnaryOperator) n -> n * 31).andThen(n -> n ^ (n >>> 7))
                .compose(n -> n + orders.size());
        long numbers = IntStream.range(0, 1_500_000).map(mix).filter(n -> n % 3 != 0).asLongStream()
                .reduce(0, Long::sum);
        return List.of(revenue, products, best, bulk, numbers);
    }

    public static void main(String[] args) throws Exception {
        List<Order> orders = orders();
        Rounds.run(args, 24, () -> round(orders));
    }
}
