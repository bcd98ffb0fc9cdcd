import module java.base;
import java.lang.annotation.Annotation;

/** Class metadata, annotations, records, sealed types, and reflective calls and field access. */
@SuppressWarnings({"serial", "unchecked"})
public class Reflection {
    @Retention(RetentionPolicy.RUNTIME) @Inherited
    @interface Tag {
        String value() default "\u00e9\0";
        long[] numbers() default {1, Long.MIN_VALUE};
        Class<?> type() default int[].class;
        TimeUnit unit() default TimeUnit.DAYS;
        double ratio() default Double.NaN;
    }

    @Retention(RetentionPolicy.RUNTIME) @Target(ElementType.TYPE_USE)
    @interface Use { int value(); }

    sealed interface Shape permits Point, Kind {}
    record Point<T>(@Tag("x") int x, List<@Use(1) T> rest) implements Shape { Point { Objects.requireNonNull(rest); } }
    enum Kind implements Shape { PLAIN, SPECIAL { } }

    @Tag("base")
    protected abstract static class Base<T extends Comparable<T>> implements Serializable {
        private final int fixed = Integer.parseInt("1");
        static final Object CONSTANT = new Object();
        protected transient volatile short small;
        Base() {}
        abstract T pick(@Tag("p") T first, T... others) throws IOException, @Use(2) Error;
        private static synchronized native void bare();
    }

    static class Impl extends Base<@Use(3) String> {
        @Override String pick(String first, String... others) { return first.trim(); }
        static double sum(byte a, char b, int c, long d, float e, double f) { return a + b + c + d + e + f; }
    }

    class Inner { Inner(@Tag("i") int value) {} }

    static void describe(Class<?> type) {
        Show.line(type.getName(), Show.all(type.getModifiers(), type.getSimpleName(), type.getCanonicalName(), type.getDeclaringClass(),
                type.getEnclosingClass(), type.getEnclosingMethod(), type.getNestHost(), type.isAnonymousClass(), type.isEnum(),
                type.isRecord(), type.getPermittedSubclasses(), type.getGenericSuperclass(), type.accessFlags()));
    }

    static List<String> sorted(Object[] items) { return Stream.of(items).map(Object::toString).sorted().toList(); }

    static String name(Annotation[] annotations) {
        return Stream.of(annotations).map(a -> a instanceof Tag tag ? tag.value() : a.toString()).toList().toString();
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        for (Class<?> type : List.of(Base.class, Base[][].class, Impl.class, Inner.class, Shape.class, Point.class, Kind.class,
                Kind.SPECIAL.getClass(), Tag.class, Local.class, new Object() {}.getClass(), void.class)) {
            describe(type);
        }
        Show.line("member classes", sorted(Reflection.class.getDeclaredClasses()));
        Show.line("methods", Show.all(sorted(Base.class.getDeclaredMethods()), sorted(Impl.class.getDeclaredMethods())));
        Show.line("fields", sorted(Base.class.getDeclaredFields()));
        Show.line("fields of library classes", Show.all(sorted(String.class.getDeclaredFields()), Class.class.getFields().length));
        Method pick = Base.class.getDeclaredMethod("pick", Comparable.class, Comparable[].class);
        Show.line("generic method", Show.all(pick.toGenericString(), name(pick.getParameterAnnotations()[0]), pick.getAnnotatedExceptionTypes()));
        Tag tag = Impl.class.getAnnotation(Tag.class);
        Show.line("inherited annotation", Show.all(tag.value(), tag.numbers(), tag.type(), tag.unit(), tag.ratio()));
        Show.line("default", Tag.class.getMethod("value").getDefaultValue().toString().chars().toArray());
        Show.line("type annotation", Impl.class.getAnnotatedSuperclass());
        for (RecordComponent part : Point.class.getRecordComponents()) {
            Show.line("component", Show.all(part, part.getGenericSignature(), part.getAnnotatedType(), name(part.getAnnotations()),
                    part.getAccessor()));
        }
        Show.line("record parameters", Point.class.getDeclaredConstructors()[0].getParameters());
        for (Parameter parameter : Inner.class.getDeclaredConstructors()[0].getParameters()) {
            Show.line("inner parameter", Show.all(parameter, parameter.isImplicit(), name(parameter.getAnnotations())));
        }
        Show.line("record methods", Show.all(new Point<>(1, List.of(2)), new Point<>(1, List.of()).equals(new Point<>(1, List.of()))));
        Show.line("serial versions", Show.all(ObjectStreamClass.lookup(Base.class).getSerialVersionUID(),
                ObjectStreamClass.lookup(Impl.class).getSerialVersionUID(), ObjectStreamClass.lookup(int[].class).getSerialVersionUID()));

        Impl impl = new Impl();
        Method sum = Impl.class.getDeclaredMethod("sum", byte.class, char.class, int.class, long.class, float.class, double.class);
        Show.hot("widening arguments", () -> sum.invoke(null, (byte) -1, 'a', 'b', 4, 5L, 0.5f));
        Show.value("narrowing argument", () -> sum.invoke(null, 1, 'a', 1, 1, 1, 1));
        Show.value("too few arguments", () -> sum.invoke(null));
        Show.hot("virtual", () -> pick.invoke(impl, " a ", null));
        Show.value("bridge casts", () -> pick.invoke(impl, 1, null));
        Show.value("wrong receiver", () -> pick.invoke("x", "a", null));
        Show.value("null receiver", () -> pick.invoke(null, "a", null));
        Show.value("abstract class", () -> Base.class.getDeclaredConstructor().newInstance());
        Show.value("unlinked native", () -> { Base.bare(); return 0; });
        Show.hot("caller-sensitive", 3000, () -> ((MethodHandles.Lookup) MethodHandles.class.getMethod("lookup").invoke(null)).lookupClass());
        Field fixed = Base.class.getDeclaredField("fixed"), constant = Base.class.getDeclaredField("CONSTANT");
        Field small = Base.class.getDeclaredField("small"), x = Point.class.getDeclaredField("x");
        Show.action("final field", () -> fixed.setInt(impl, 2));
        AccessibleObject.setAccessible(new Field[] {fixed, constant, x}, true);
        Show.value("accessible final field", () -> { fixed.setInt(impl, 2); return fixed.getLong(impl); });
        Show.action("static final field", () -> constant.set(null, 1));
        Show.action("record field", () -> x.setInt(new Point<>(1, List.of()), 2));
        Show.value("widening store", () -> { small.setByte(impl, (byte) -3); return small.get(impl); });
        Show.action("library internals", () -> String.class.getDeclaredField("value").setAccessible(true));
        Show.Loader loader = new Show.Loader().add("Closed", c -> c.with(PermittedSubclassesAttribute.ofSymbols(ClassDesc.of("Allowed"))));
        for (String name : List.of("Allowed", "Intruder")) {
            Show.value("sealed " + name, () -> loader.add(name, c -> c.withSuperclass(ClassDesc.of("Closed"))).loadClass(name));
        }
    }
}
