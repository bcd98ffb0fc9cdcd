// run: | -Xmx256m |

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Everyday modern Java, whose start-up cost is linking: lambdas, streams, string concatenation, records and pattern
 * switches.
 */
public class Modern {
    sealed interface Event permits Sale, Refund {
        String region();
    }

    record Sale(String region, int units, double price) implements Event {}

    record Refund(String region, Sale of) implements Event {}

    public static void main(String[] args) {
        List<String> regions = List.of("north", "south", "west");
        List<Event> events = IntStream.range(0, 60)
                .mapToObj(i -> new Sale(regions.get(i % 3), 1 + i % 7, 2.5 * (i % 4 + 1)))
                .<Event>map(sale -> sale.units() == 3 ? new Refund(sale.region(), sale) : sale)
                .distinct()
                .toList();
        Map<String, Double> totals = events.stream()
                .collect(Collectors.groupingBy(Event::region, TreeMap::new, Collectors.summingDouble(Modern::value)));
        totals.forEach((region, total) ->
                System.out.println(region + ": " + total + " from " + events.size() + " events"));
        events.stream().min(Comparator.comparingDouble(Modern::value).thenComparing(Event::region))
                .ifPresent(worst -> System.out.println("worst %s at %.2f".formatted(worst, value(worst))));
    }

    private static double value(Event event) {
        return switch (event) {
            case Sale(_, int units, double price) when units > 5 -> 0.9 * units * price;
            case Sale(_, int units, double price) -> units * price;
            case Refund(_, Sale sale) -> -value(sale);
        };
    }
}
