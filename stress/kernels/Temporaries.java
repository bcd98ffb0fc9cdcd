// run: | -Xmx1g |
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Objects that never leave their method once calls are inlined: records, iterators, boxes, optionals and varargs
 * arrays.
 */
public class Temporaries {
    record Point(long x, long y) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }
        Point times(long factor) { return new Point(x * factor, y * factor); }
        long cross(Point other) { return x * other.y - y * other.x; }
    }

    record Division(int quotient, int remainder) {
        static Division of(int a, int b) { return new Division(a / b, a % b); }
    }

    static Point escaped;

    static long geometry(int i) {
        Point a = new Point(i, i >> 3), b = new Point(i & 255, 7);
        return a.plus(b.times(3)).cross(b.plus(a).times(5));
    }

    static int digitSum(int n) {
        int sum = 0;
        while (n > 0) {
            Division d = Division.of(n, 10);
            sum += d.remainder();
            n = d.quotient();
        }
        return sum;
    }

    static int largest(int... values) {
        return Math.max(values[0], Math.max(values[1], values[2]));
    }

    static long total(List<Point> points, int scale) {
        long sum = 0;
        for (Point p : points) sum += p.times(scale).x();
        return sum;
    }

    static long rarelyEscapes(int i) {
        Point p = new Point(i, i ^ 0x55);
        if ((i & 4095) == 0) escaped = p;
        return p.x() + p.y();
    }

    static long optional(int i) {
        return Optional.of(new Point(i, 1)).map(p -> p.times(2)).map(Point::x).orElse(0L);
    }

    static List<Long> round() {
        List<Point> points = new ArrayList<>();
        for (int i = 0; i < 5; i++) points.add(new Point(i, -i));
        long a = 0, b = 0, c = 0, d = 0;
        for (int i = 0; i < 4_000_000; i++) a += geometry(i) + largest(i & 1023, i >> 12, 300);
        for (int i = 0; i < 1_000_000; i++) b += digitSum(i);
        for (int i = 0; i < 1_000_000; i++) c += total(points, i);
        for (int i = 0; i < 2_000_000; i++) d += rarelyEscapes(i) + optional(i);
        return List.of(a, b, c, d, escaped.x());
    }

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 45, Temporaries::round);
    }
}
