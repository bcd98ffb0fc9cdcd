// flags: -Djdk.reflect.useNativeAccessorOnly=true
import module java.base;

/** The VM's own side of reflection: calls that it makes itself, and reflective arrays. */
public class ReflectiveCalls {
    interface Named { default String name() { return "default"; } }

    static class Base implements Named {
        final long value;

        Base(long value) { this.value = 10 / value; }

        static String all(boolean z, byte b, char c, short s, int i, long j, float f, double d, CharSequence text) {
            return Show.text(Show.all(z, b, c, s, i, j, f, d, text));
        }

        static char letter() { return 'x'; }

        private void nothing() {}
    }

    static class Derived extends Base {
        Derived() { super(1); }

        @Override public String name() { return "derived"; }
    }

    abstract static class Abstract {}

    public static void main(String[] args) throws Exception {
        calls();
        arrays();
    }

    static void calls() throws Exception {
        Method all = Stream.of(Base.class.getDeclaredMethods()).filter(m -> m.getName().equals("all")).findAny().get();
        byte one = 1;
        Show.value("exact", () -> all.invoke(null, true, one, 'c', (short) 2, 3, 4L, 5f, 6d, "text"));
        Show.value("widened", () -> all.invoke(null, false, one, 'c', one, 'a', -3, 1L << 40, 0.5f, null));
        Show.message("narrowed", () -> all.invoke(null, true, 1, 'c', one, 3, 4L, 5f, 6d, null));
        Show.message("byte as char", () -> all.invoke(null, true, one, one, one, 3, 4L, 5f, 6d, null));
        Show.message("null as boolean", () -> all.invoke(null, null, one, 'c', one, 3, 4L, 5f, 6d, null));
        Show.message("wrong class", () -> all.invoke(null, true, one, 'c', one, 3, 4L, 5f, 6d, 7));
        Show.message("too few", () -> all.invoke(null));
        Show.value("boxed result", () -> Base.class.getDeclaredMethod("letter").invoke(null, (Object[]) null));
        Show.value("void result", () -> Base.class.getDeclaredMethod("nothing").invoke(new Derived()));

        Method name = Named.class.getMethod("name");
        Show.value("selected", () -> Show.all(name.invoke(new Base(1)), name.invoke(new Derived())));
        Show.message("wrong receiver", () -> name.invoke("text"));
        Show.action("null receiver", () -> name.invoke(null));

        Constructor<Base> constructor = Base.class.getDeclaredConstructor(long.class);
        Show.value("constructed", () -> constructor.newInstance(5).value);
        try {
            constructor.newInstance(0);
        } catch (InvocationTargetException e) {
            Show.line("wrapped", e.getCause());
        }
        Show.action("abstract", () -> Abstract.class.getDeclaredConstructor().newInstance());
        try {
            MethodHandle.class.getMethod("invoke", Object[].class).invoke(MethodHandles.zero(int.class), (Object) null);
        } catch (InvocationTargetException e) {
            Show.line("polymorphic", e.getCause());
        }
    }

    static void arrays() {
        Object[] values = {true, (byte) -1, 'c', (short) -2, -3, -4L, 0.5f, 0.25, "text", null};
        for (Class<?> type : List.of(boolean.class, byte.class, char.class, short.class, int.class, long.class,
                float.class, double.class, String.class)) {
            Object array = Array.newInstance(type, 1);
            List<Object> stored = new ArrayList<>();
            for (Object value : values) {
                try {
                    Array.set(array, 0, value);
                    stored.add(Array.get(array, 0));
                } catch (IllegalArgumentException e) {
                    stored.add(e.getMessage());
                }
            }
            Show.line(type + " stores", stored);
            Show.value(type + " as int", () -> Array.getInt(array, 0));
            Show.value(type + " as double", () -> Array.getDouble(array, 0));
            Show.value(type + " takes a char", () -> { Array.setChar(array, 0, 'A'); return array; });
            Show.value(type + " takes a float", () -> { Array.setFloat(array, 0, 1.5f); return array; });
        }
        Show.message("no array", () -> Array.getLength("text"));
        Show.message("no primitives", () -> Array.getInt(new Integer[1], 0));
        Show.message("out of bounds", () -> Array.get(new int[1], 1));
        Show.message("below bounds", () -> Array.setInt(new int[1], -1, 0));
        Show.action("null array", () -> Array.get(null, 0));
        Show.value("dimensions", () -> Array.newInstance(int[].class, 2, 1));
        Show.message("no dimensions", () -> Array.newInstance(int.class));
        Show.message("negative", () -> Array.newInstance(int.class, 0, -2));
        Show.message("void", () -> Array.newInstance(void.class, 1));
        Class<?> deepest = Array.newInstance(int.class, new int[255]).getClass();
        Show.message("too deep", () -> Array.newInstance(deepest, 0));
    }
}
