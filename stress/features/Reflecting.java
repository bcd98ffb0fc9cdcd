import module java.base;

/** Reflection, proxies and method handles. */
final class Reflecting {
    public static class Sample {
        public int value;

        public int add(int amount) { return value += amount; }
    }

    private static final Class<?>[] TYPES = {String.class, ArrayList.class, int[].class, Runnable.class, Integer.class,
            int.class, Object.class, Sample.class};
    private static final Sample SAMPLE = new Sample();

    static final List<Feature> FEATURES = List.of(
            new Feature("reflective call", "call", 100_000, size -> {
                Method add = Sample.class.getMethod("add", int.class);
                return Feature.repeat(size, index -> (int) add.invoke(SAMPLE, index & 63));
            }),
            new Feature("reflective field", "call", 100_000, size -> {
                Field value = Sample.class.getField("value");
                return Feature.repeat(size, _ -> value.getInt(SAMPLE));
            }),
            new Feature("reflective construction", "call", 100_000, size -> {
                Constructor<?> constructor = Sample.class.getConstructor();
                return Feature.repeat(size, _ -> Feature.keep(constructor.newInstance()));
            }),
            Feature.calls("reflective array", 100_000, index ->
                    java.lang.reflect.Array.getLength(java.lang.reflect.Array.newInstance(TYPES[index & 7], 4))),
            Feature.calls("class queries", 100_000, index -> query(TYPES[index & 7], TYPES[index >> 3 & 7])),
            new Feature("declared methods", "method", 3_000, size -> {
                byte[] bytes = Classes.build("Wide", size, 0);
                return () -> new Classes.Loader().define(bytes).getDeclaredMethods();
            }),
            new Feature("proxy call", "call", 100_000, size -> Feature.repeat(size, proxy(null)::applyAsInt)),
            new Feature("make a proxy class", "class", 30,
                    size -> Feature.repeat(size, index -> proxy(new Classes.Loader()).applyAsInt(index))),
            new Feature("call a variable method handle", "call", 100_000, size -> {
                MethodHandle add = findAdd();
                return Feature.repeat(size, index -> (int) add.invokeExact(SAMPLE, index));
            }),
            Feature.calls("look up a method handle", 3_000, _ -> Feature.keep(findAdd())));

    private static MethodHandle findAdd() throws ReflectiveOperationException {
        return MethodHandles.lookup().findVirtual(Sample.class, "add", MethodType.methodType(int.class, int.class));
    }

    private static long query(Class<?> type, Class<?> other) {
        boolean isPlain = type.isInterface() == type.isArray() && !type.isHidden() && type.getSuperclass() != null;
        return type.getModifiers() + (isPlain ? 1 : 0) + (type.isAssignableFrom(other) ? 2 : 0)
                + (type.isInstance(SAMPLE) ? 4 : 0);
    }

    private static IntUnaryOperator proxy(ClassLoader loader) {
        Class<?>[] interfaces = {IntUnaryOperator.class};
        return (IntUnaryOperator) java.lang.reflect.Proxy.newProxyInstance(loader, interfaces, (_, _, all) -> all[0]);
    }
}
