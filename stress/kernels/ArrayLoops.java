// run: | -Xmx1g |
import java.util.List;
import java.util.SplittableRandom;

/** Counted loops over primitive arrays: range checks, unrolling and vectorization. */
public class ArrayLoops {
    static long sieve(int limit) {
        boolean[] composite = new boolean[limit];
        long primes = 0;
        for (int n = 2; n < limit; n++) {
            if (composite[n]) continue;
            primes++;
            for (int multiple = n * 2; multiple < limit; multiple += n) composite[multiple] = true;
        }
        return primes;
    }

    static long multiply(int[][] a, int[][] b) {
        long checksum = 0;
        for (int[] row : a) {
            int[] out = new int[b[0].length];
            for (int k = 0; k < row.length; k++) {
                int scale = row[k];
                int[] other = b[k];
                for (int j = 0; j < out.length; j++) out[j] += scale * other[j];
            }
            checksum = checksum * 31 + sum(out);
        }
        return checksum;
    }

    static int sum(int[] values) {
        int sum = 0;
        for (int value : values) sum += value;
        return sum;
    }

    static int dot(int[] a, int[] b) {
        int sum = 0;
        for (int i = 0; i < a.length; i++) sum += a[i] * b[i];
        return sum;
    }

    static void blend(int[] into, int[] from) {
        for (int i = 0; i < into.length; i++) into[i] = (into[i] >> 1) + (from[i] ^ 0x5a5a);
    }

    static long commonSubsequence(int[] a, int[] b) {
        int[] above = new int[b.length + 1], row = new int[b.length + 1];
        for (int symbol : a) {
            for (int j = 0; j < b.length; j++) {
                row[j + 1] = symbol == b[j] ? above[j] + 1 : Math.max(row[j], above[j + 1]);
            }
            int[] spare = above;
            above = row;
            row = spare;
        }
        return above[b.length];
    }

    public static void main(String[] args) throws Exception {
        SplittableRandom random = new SplittableRandom(6);
        int[][] matrix = new int[384][];
        for (int i = 0; i < matrix.length; i++) matrix[i] = random.ints(matrix.length, -99, 100).toArray();
        int[] a = random.ints(2_500, 0, 26).toArray(), b = random.ints(2_500, 0, 26).toArray();
        Rounds.run(args, 30, () -> {
            int[] work = a.clone();
            long sums = 0;
            for (int i = 0; i < 10_000; i++) {
                blend(work, b);
                work[i % work.length] += i;
                sums += sum(work) + dot(work, a);
            }
            return List.of(sieve(3_000_000), multiply(matrix, matrix), sums, commonSubsequence(a, b));
        });
    }
}
