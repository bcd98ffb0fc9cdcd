// run: | -Xmx1g |
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Calls through core reflection, dynamic proxies and method handles, both constant and variable. */
public class IndirectCalls {
    public static final class Counter {
        public int value;

        public Counter(int value) { this.value = value; }
        public int add(int n) { return value += n; }
        public int flip(int n) { return value ^= n; }
        public int scale(int n) { return value = value * 3 + n; }
    }

    static boolean even(int n) { return (n & 1) == 0; }
    static int half(int n) { return n >> 1; }
    static int affine(int factor, int n) { return factor * n + 1; }

    static final List<String> NAMES = List.of("add", "flip", "scale");
    static final MethodHandle COMPOSED;

    static {
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            MethodHandle step = MethodHandles.guardWithTest(
                    lookup.findStatic(IndirectCalls.class, "even", MethodType.methodType(boolean.class, int.class)),
                    lookup.findStatic(IndirectCalls.class, "half", MethodType.methodType(int.class, int.class)),
                    MethodHandles.insertArguments(lookup.findStatic(IndirectCalls.class, "affine",
                            MethodType.methodType(int.class, int.class, int.class)), 0, 3));
            COMPOSED = MethodHandles.filterArguments(
                    lookup.findVirtual(Counter.class, "add", MethodType.methodType(int.class, int.class)), 1, step);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    static long reflection(Constructor<Counter> constructor, Method[] methods, Field field) throws Exception {
        long sum = 0;
        for (int i = 0; i < 400_000; i++) {
            Counter counter = constructor.newInstance(i);
            sum += (Integer) methods[i % methods.length].invoke(counter, i & 1023) + field.getInt(counter);
        }
        return sum;
    }

    static long handles(MethodHandle[] handles) {
        try {
            Counter counter = new Counter(1);
            long sum = 0;
            for (int i = 0; i < 8_000_000; i++) sum += (int) COMPOSED.invokeExact(counter, i);
            for (int i = 0; i < 2_000_000; i++) sum += (int) handles[i % handles.length].invokeExact(counter, i);
            for (int i = 0; i < 500_000; i++) {
                sum += (long) handles[i % handles.length].invoke((Object) counter, (short) i);
            }
            return sum;
        } catch (Throwable t) {
            throw new AssertionError(t);
        }
    }

    static long proxied(IntUnaryOperator operator) {
        long sum = 0;
        for (int i = 0; i < 1_000_000; i++) sum += operator.applyAsInt(i);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Method[] methods = new Method[NAMES.size()];
        MethodHandle[] handles = new MethodHandle[NAMES.size()];
        for (int i = 0; i < methods.length; i++) {
            methods[i] = Counter.class.getMethod(NAMES.get(i), int.class);
            handles[i] = MethodHandles.lookup().unreflect(methods[i]);
        }
        Constructor<Counter> constructor = Counter.class.getConstructor(int.class);
        Field field = Counter.class.getField("value");
        IntUnaryOperator target = n -> n ^ (n >> 4);
        IntUnaryOperator proxy = (IntUnaryOperator) Proxy.newProxyInstance(IndirectCalls.class.getClassLoader(),
                new Class<?>[] {IntUnaryOperator.class}, (self, method, arguments) -> method.invoke(target, arguments));
        Rounds.run(args, 24, () -> List.of(reflection(constructor, methods, field), handles(handles), proxied(proxy)));
    }
}
