// run: | -Xmx1g |
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;

/** The library's sorts and binary search, with natural, hand-written and composed comparators. */
public class Sorting {
    record Person(int id, String name, int age, double score) {}

    static final List<Comparator<Person>> ORDERS = List.of(
            (a, b) -> Double.compare(a.score(), b.score()),
            Comparator.comparing(Person::name),
            Comparator.comparingInt(Person::age).reversed().thenComparing(Person::name).thenComparingInt(Person::id));

    static long round(List<Person> people, long[] numbers) {
        long checksum = 0;
        for (Comparator<Person> order : ORDERS) {
            List<Person> sorted = new ArrayList<>(people);
            sorted.sort(order);
            for (int i = 0; i < people.size(); i += 8) {
                checksum += Collections.binarySearch(sorted, people.get(i), order);
            }
            for (Person person : sorted) checksum = checksum * 31 + person.id();
        }
        long[] primitive = numbers.clone();
        Arrays.sort(primitive);
        Long[] boxed = new Long[numbers.length / 4];
        Arrays.setAll(boxed, i -> numbers[i]);
        Arrays.sort(boxed);
        return checksum + Arrays.hashCode(primitive) + Arrays.hashCode(boxed);
    }

    public static void main(String[] args) throws Exception {
        SplittableRandom random = new SplittableRandom(7);
        List<Person> people = new ArrayList<>();
        for (int id = 0; id < 40_000; id++) {
            people.add(new Person(id, Integer.toString(random.nextInt(1 << 28), 36), random.nextInt(90),
                    random.nextDouble()));
        }
        long[] numbers = random.longs(150_000).toArray();
        Rounds.run(args, 21, () -> round(people, numbers));
    }
}
