// run: | -Xmx1g |
import java.util.List;

/**
 * Exceptions: caught nearby, unwound through frames and finally blocks, with stack traces, and raised by the VM itself.
 */
@SuppressWarnings("serial")
public class Throwing {
    static final class Signal extends Exception {
        final int value;

        Signal(int value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    long cleanups;

    static int checked(int n) throws Signal {
        if (n % 3 == 0) throw new Signal(n);
        return n & 7;
    }

    int descend(int depth, int n) throws Signal {
        try {
            return depth == 0 ? checked(n) : descend(depth - 1, n) + 1;
        } finally {
            cleanups++;
        }
    }

    static long nearby() {
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) {
            try {
                sum += checked(i);
            } catch (Signal signal) {
                sum -= signal.value;
            }
        }
        return sum;
    }

    long deep() {
        long sum = 0;
        for (int i = 0; i < 60_000; i++) {
            try {
                sum += descend(12, i);
            } catch (Signal signal) {
                sum += signal.value;
            }
        }
        return sum + cleanups;
    }

    static long traced() {
        String[] inputs = {"12", "x7", "345", "", "-8"};
        long sum = 0;
        for (int i = 0; i < 25_000; i++) {
            try {
                sum += Integer.parseInt(inputs[i % inputs.length]);
            } catch (NumberFormatException e) {
                sum += e.getMessage().length();
            }
        }
        return sum;
    }

    static long implicit() {
        Object[] things = {"a", null, 3, "bcd", "ef", "ghij", "k"};
        long sum = 0;
        for (int i = 0; i < 40_000; i++) {
            try {
                sum += ((String) things[i & 7]).length() * 60 / (i % 5);
            } catch (NullPointerException | ClassCastException e) {
                sum += 3;
            } catch (ArithmeticException | ArrayIndexOutOfBoundsException e) {
                sum += 5;
            }
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 45, () -> List.of(nearby(), new Throwing().deep(), traced(), implicit()));
    }
}
