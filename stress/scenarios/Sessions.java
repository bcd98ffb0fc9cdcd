// run: normal | -Xms1g -Xmx1g | rate=60000 warmup=4
// run: peak   | -Xms1g -Xmx1g | rate=140000 warmup=4

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Web sessions that gather text, and expire from a queue of timers after anything from a moment to ten seconds. So
 * objects die at every age, and no tenuring threshold is right for most of them.
 */
public class Sessions implements OpenLoop.Service {
    private static final int USERS = 1 << 20;

    private record Session(String user, long expiry, byte[] token, List<String> pages) {}

    private final ConcurrentHashMap<String, Session> sessions = new ConcurrentHashMap<>(USERS);
    private final PriorityQueue<Session> timers = new PriorityQueue<>(USERS, Comparator.comparingLong(Session::expiry));
    private final SplittableRandom random = new SplittableRandom(1);
    private final int longestLife;

    private Sessions(int longestLife) {
        this.longestLife = longestLife;
    }

    private Session open(String user, long now) {
        double uniform = random.nextDouble();
        long expiry = now + (long) (uniform * uniform * longestLife);
        Session session = new Session(user, expiry, OpenLoop.payload(1200, now), new ArrayList<>());
        timers.add(session);
        return session;
    }

    @Override
    public long serve(long request) {
        while (!timers.isEmpty() && timers.peek().expiry < request) sessions.remove(timers.poll().user);
        Session session = sessions.computeIfAbsent("user-" + random.nextInt(USERS), user -> open(user, request));
        session.pages.add("/catalog/" + random.nextInt(100_000) + "?from=" + session.user);
        return String.join(",", session.pages).hashCode() + OpenLoop.scratch(5 << 10, request);
    }

    public static void main(String[] args) throws InterruptedException {
        OpenLoop loop = new OpenLoop(args);
        loop.run(_ -> new Sessions(10 * loop.rate));
    }
}
