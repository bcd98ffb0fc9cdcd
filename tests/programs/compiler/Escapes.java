/** Objects that optimized code does without must be there, whole and locked, when it turns out to need them. */
public class Escapes {
    static final int WARM = 40_000;

    static final class Box {
        int value;
        byte small;
        Box inner;

        Box(int value) { this.value = value; }
    }

    static Box kept;

    static String locked(int n, Object outer) {
        Box box = new Box(n);
        box.inner = new Box(n + 1);
        box.small = (byte) n;
        synchronized (box) {
            synchronized (outer) {
                synchronized (box) {
                    if (n >= 0) return "";
                    kept = box;
                }
                return Thread.holdsLock(box) + " " + Thread.holdsLock(outer) + " " + box.inner.value + " " + box.small;
            }
        }
    }

    static int lastUse(int n) {
        Box box = new Box(n);
        box.value += 2;
        if ((n & 63) == 0) kept = box;
        return n;
    }

    static int usedAgain(int n) {
        Box box = new Box(n);
        if ((n & 63) == 0) kept = box;
        return box.value += 2;
    }

    public static void main(String[] args) {
        Object outer = new Object();
        long first = 0, second = 0;
        for (int n = 0; n < WARM; n++) {
            locked(n, outer);
            first += lastUse(n) + kept.value;
        }
        for (int n = 0; n < WARM; n++) second += usedAgain(n) + kept.value;
        Show.line("allocated on the rare path", first);
        Show.line("written after it escaped", second);
        Show.line("rebuilt", locked(-200, outer));
        Show.line("unlocked", Thread.holdsLock(kept) || Thread.holdsLock(outer));
    }
}
