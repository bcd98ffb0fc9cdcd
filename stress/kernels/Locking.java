// run: | -Xmx1g |
import java.util.Hashtable;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Monitors (uncontended, recursive, thread-local and briefly contended), java.util.concurrent locks and atomics. */
public class Locking {
    static final class Account {
        private long balance;

        synchronized void add(long amount) { balance += amount; }
        synchronized long balance() { return balance; }

        synchronized void move(Account to, long amount) {
            add(-amount);
            to.add(amount);
        }
    }

    static long monitors() {
        Account[] accounts = new Account[64];
        for (int i = 0; i < accounts.length; i++) accounts[i] = new Account();
        Hashtable<Integer, Account> table = new Hashtable<>();
        for (int i = 0; i < accounts.length; i++) table.put(i, accounts[i]);
        long sum = 0;
        for (int i = 0; i < 800_000; i++) {
            accounts[i & 63].move(table.get((i * 7 + 1) & 63), i & 255);
            sum += accounts[(i >> 3) & 63].balance() + new StringBuffer().append('#').append(i & 7).length();
        }
        return sum;
    }

    static long locks() {
        ReentrantLock lock = new ReentrantLock();
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        AtomicLong counter = new AtomicLong();
        long sum = 0;
        for (int i = 0; i < 600_000; i++) {
            var side = i % 8 == 0 ? shared.writeLock() : shared.readLock();
            lock.lock();
            side.lock();
            try {
                sum += counter.addAndGet(i & 3);
            } finally {
                side.unlock();
                lock.unlock();
            }
        }
        return sum;
    }

    static long contended() throws InterruptedException {
        Account account = new Account();
        Runnable deposits = () -> {
            long state = 1;
            for (int i = 0; i < 60_000; i++) {
                for (int spin = 0; spin < 40; spin++) state = state * 6364136223846793005L + (state >>> 29);
                account.add(state >>> 56);
            }
        };
        Thread other = new Thread(deposits);
        other.start();
        deposits.run();
        other.join();
        return account.balance();
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 48, () -> List.of(monitors(), locks(), contended()));
    }
}
