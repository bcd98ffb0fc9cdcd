// run: | -Xmx1g |
import java.util.List;

/**
 * Megamorphic virtual and interface calls: a tree-walking interpreter running Collatz, Euclid and a recursive function.
 */
public class AstInterpreter {
    abstract static class Expr {
        abstract long eval(long[] frame);
    }

    interface Stmt {
        void run(long[] frame);
    }

    static final class Literal extends Expr {
        final long value;
        Literal(long value) { this.value = value; }
        long eval(long[] frame) { return value; }
    }

    static final class Local extends Expr {
        final int slot;
        Local(int slot) { this.slot = slot; }
        long eval(long[] frame) { return frame[slot]; }
    }

    /** A call of a one-argument function, whose body may be supplied later so that it can recurse. */
    static final class Call extends Expr {
        final Expr[] body;
        final Expr argument;
        Call(Expr[] body, Expr argument) { this.body = body; this.argument = argument; }
        long eval(long[] frame) { return body[0].eval(new long[] {argument.eval(frame)}); }
    }

    record Assign(Local target, Expr value) implements Stmt {
        public void run(long[] frame) { frame[target.slot] = value.eval(frame); }
    }

    record Increment(Local target) implements Stmt {
        public void run(long[] frame) { frame[target.slot]++; }
    }

    record If(Expr test, Stmt then, Stmt otherwise) implements Stmt {
        public void run(long[] frame) { (test.eval(frame) != 0 ? then : otherwise).run(frame); }
    }

    record While(Expr test, Stmt body) implements Stmt {
        public void run(long[] frame) { while (test.eval(frame) != 0) body.run(frame); }
    }

    record Block(Stmt... steps) implements Stmt {
        public void run(long[] frame) { for (Stmt step : steps) step.run(frame); }
    }

    static Expr n(long value) { return new Literal(value); }
    static Expr add(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) + b.eval(f); } }; }
    static Expr sub(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) - b.eval(f); } }; }
    static Expr mul(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) * b.eval(f); } }; }
    static Expr rem(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) % b.eval(f); } }; }
    static Expr and(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) & b.eval(f); } }; }
    static Expr shr(Expr a, Expr b) { return new Expr() { long eval(long[] f) { return a.eval(f) >> b.eval(f); } }; }
    static Expr less(Expr a, Expr b) {
        return new Expr() { long eval(long[] f) { return a.eval(f) < b.eval(f) ? 1 : 0; } };
    }
    static Expr choose(Expr c, Expr a, Expr b) {
        return new Expr() { long eval(long[] f) { return (c.eval(f) != 0 ? a : b).eval(f); } };
    }

    public static void main(String[] args) throws Exception {
        Local x = new Local(0), y = new Local(1), t = new Local(2), i = new Local(3), out = new Local(4);
        Stmt collatz = new While(less(i, n(6_000)), new Block(new Increment(i), new Assign(x, i),
                new While(less(n(1), x), new Block(new Increment(out),
                        new If(and(x, n(1)), new Assign(x, add(mul(x, n(3)), n(1))), new Assign(x, shr(x, n(1))))))));
        Stmt euclid = new While(less(i, n(40_000)), new Block(
                new Increment(i), new Assign(x, i), new Assign(y, n(720_720)),
                new While(y, new Block(new Assign(t, rem(x, y)), new Assign(x, y), new Assign(y, t))),
                new Assign(out, add(out, x))));
        Expr[] fibonacci = new Expr[1];
        fibonacci[0] = choose(less(x, n(2)), x,
                add(new Call(fibonacci, sub(x, n(1))), new Call(fibonacci, sub(x, n(2)))));
        List<Stmt> programs = List.of(collatz, euclid, new Assign(out, new Call(fibonacci, n(27))));
        Rounds.run(args, 60, () -> programs.stream().map(program -> {
            long[] frame = new long[5];
            program.run(frame);
            return frame[out.slot];
        }).toList());
    }
}
