// run: normal | -Xms1g -Xmx1g     | rate=25000
// run: peak   | -Xms800m -Xmx800m | rate=40000

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * A social graph of a million people, with edges that lead anywhere in the heap. A request counts friends of friends,
 * rewires an edge and replaces a status. Old objects are read and written at random, and marking has no locality.
 */
public class Friends implements OpenLoop.Service {
    private static final int PEOPLE = 1_000_000;
    private static final int FRIENDS = 8;

    private static final class Person {
        final int id;
        final List<Person> friends = new ArrayList<>(FRIENDS);
        byte[] status;

        Person(int id) {
            this.id = id;
            status = OpenLoop.payload(400, id);
        }
    }

    private final List<Person> people = new ArrayList<>();
    private final SplittableRandom random = new SplittableRandom(1);

    private Friends() {
        for (int id = 0; id < PEOPLE; id++) people.add(new Person(id));
        for (Person person : people) {
            for (int i = 0; i < FRIENDS; i++) person.friends.add(anyone());
        }
    }

    private Person anyone() {
        return people.get(random.nextInt(PEOPLE));
    }

    @Override
    public long serve(long request) {
        Person person = anyone();
        Map<Integer, Integer> mutual = new HashMap<>();
        for (Person friend : person.friends) {
            for (Person next : friend.friends) mutual.merge(next.id, 1, Integer::sum);
        }
        person.friends.set(random.nextInt(FRIENDS), anyone());
        person.status = OpenLoop.payload(400, request);
        return mutual.hashCode() + OpenLoop.scratch(12 << 10, request);
    }

    public static void main(String[] args) throws InterruptedException {
        new OpenLoop(args).run(_ -> new Friends());
    }
}
