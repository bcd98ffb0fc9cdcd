import module java.base;

/** Delegation, initiating loaders, remembered resolution failures, loader constraints and parallel loading. */
public class ClassLoaders {
    static final int STATIC = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    static final String OBJECT = "java.lang.Object";

    /** Holds per-loader state. */
    public static class Counter {
        static int count;
        public static int next() { return ++count; }
    }

    /** Records the names that it is asked for. */
    static class Recording extends Show.Loader {
        final List<String> asked = new ArrayList<>();

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("java.") && !name.startsWith("jdk.")) asked.add(name);
            if (name.equals("Null")) return null;
            if (name.equals("Impostor")) return String.class;
            if (name.equals("Angry")) throw new UnsupportedOperationException();
            return super.loadClass(name, resolve);
        }
    }

    /** Defines classes with no lock of its own beyond the per-name one. */
    static class Parallel extends ClassLoader {
        static { registerAsParallelCapable(); }
        final CyclicBarrier together = new CyclicBarrier(2);

        @Override protected Class<?> findClass(String name) {
            Show.task(() -> together.await(10, TimeUnit.SECONDS)).run();
            byte[] bytes = empty(name);
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static byte[] empty(String name) { return ClassFile.of().build(ClassDesc.of(name), c -> {}); }

    static Show.Value mention(Show.Loader loader, String user, String used) throws Exception {
        return loader.add(user, c -> c.withMethodBody("run", Show.Loader.sig("()Ljava/lang/Object;"), STATIC,
                code -> code.ldc(ClassDesc.of(used)).areturn())).bind(user, "run");
    }

    static void constraints() throws Exception {
        MethodTypeDesc makesToken = Show.Loader.sig("()LToken;");
        Supplier<Show.Loader> child = () -> new Show.Loader(new Show.Loader().add("Token", empty("Token"))
                .add("Api", c -> Show.Loader.extend(c, OBJECT).withField("token", ClassDesc.of("Token"), STATIC)
                        .withMethodBody("make", makesToken, STATIC, code -> code.aconst_null().areturn())
                        .withMethodBody("get", makesToken, ClassFile.ACC_PUBLIC, code -> code.aconst_null().areturn())))
                .add("Token", empty("Token"))
                .add("Override", c -> Show.Loader.extend(c, "Api")
                        .withMethodBody("get", makesToken, ClassFile.ACC_PUBLIC, code -> code.aconst_null().areturn()))
                .add("User", c -> c
                        .withMethodBody("call", Show.Loader.sig("()V"), STATIC,
                                code -> code.invokestatic(ClassDesc.of("Api"), "make", makesToken).pop().return_())
                        .withMethodBody("read", Show.Loader.sig("()V"), STATIC,
                                code -> code.getstatic(ClassDesc.of("Api"), "token", ClassDesc.of("Token")).pop().return_()));
        Show.Loader loaded = child.get(), lazy = child.get();
        Class.forName("Token", false, loaded);
        Class.forName("Token", false, loaded.getParent());
        Show.value("constraint on a call", loaded.bind("User", "call"));
        Show.value("constraint on a field", loaded.bind("User", "read"));
        Show.value("constraint on an override", () -> loaded.make("Override"));
        Show.value("constraint recorded without loading", lazy.bind("User", "call"));
        Show.line("loaded by the call", lazy.knows("Token"));
        Show.value("first side loads", () -> Class.forName("Token", false, lazy.getParent()));
        Show.value("second side cannot", () -> Class.forName("Token", false, lazy));
    }

    public static void main(String[] args) throws Throwable {
        String counter = Counter.class.getName();
        Show.Loader one = new Show.Loader().copy(Counter.class), two = new Show.Loader().copy(Counter.class);
        Show.line("separate statics", Show.all(one.bind(counter, "next").get(), one.bind(counter, "next").get(), two.bind(counter, "next").get()));
        Show.value("same name, other class", () -> (Counter) one.make(counter));
        Show.value("duplicate definition", () -> one.define(counter, Show.Loader.bytesOf(Counter.class)));
        Show.value("wrong name", () -> one.define("Other", empty("Actual")));
        Show.value("name from the bytes", () -> one.define(null, empty("a.b.Actual")).getPackage());
        Show.line("array's loader", Class.forName("[[L" + counter + ";", false, one).getClassLoader() == one);
        for (String name : List.of("int", "[I", "[V", "[", "", "java/lang/String", "[Ljava.lang.String", "Ljava.lang.String;", "[LNo;")) {
            Show.value("forName '" + name + "'", () -> Class.forName(name));
        }
        Show.message("not found", () -> Class.forName("no.such.Type"));
        Show.value("boot loader misses the application", () -> Class.forName("Show", false, null));
        Show.line("built-in loaders", Show.all(String.class.getClassLoader(), Class.forName("java.sql.Date").getClassLoader().getName(),
                Show.class.getClassLoader().getName()));

        Recording recording = new Recording();
        recording.add("Sub", c -> c.withSuperclass(ClassDesc.of("Super"))).add("Super", empty("Super"));
        for (int i = 0; i < 2; i++) Class.forName("Sub", true, recording);
        for (int i = 0; i < 2; i++) Class.forName("Show", false, recording);
        Show.line("asked once each", Show.all(recording.asked, recording.knows("Show")));
        for (String name : List.of("Null", "Impostor", "Angry")) {
            Show.value("forName " + name, () -> Class.forName(name, false, recording));
            Show.value("resolve " + name, mention(recording, "Uses" + name, name));
        }
        Show.Value early = mention(recording, "Early", "late.Arrival");
        try {
            early.get();
        } catch (NoClassDefFoundError e) {
            Show.line("missing", Show.all(e, e.getCause()));
        }
        recording.add("late.Arrival", empty("late.Arrival"));
        Show.value("a new reference resolves", mention(recording, "Later", "late.Arrival"));
        Show.hot("the failed one stays failed", 6000, early);
        one.add("Hen", c -> c.withSuperclass(ClassDesc.of("Egg"))).add("Egg", c -> c.withSuperclass(ClassDesc.of("Hen")));
        Show.value("circular", () -> Class.forName("Hen", false, one));
        Show.value("missing superclass", () -> one.add("Orphan", c -> c.withSuperclass(ClassDesc.of("Gone"))).loadClass("Orphan"));
        constraints();

        Parallel parallel = new Parallel();
        AtomicInteger names = new AtomicInteger();
        Set<String> found = new ConcurrentSkipListSet<>();
        Show.parallel(2, () -> found.add(Class.forName("Side" + names.getAndIncrement(), true, parallel).getName()));
        Show.line("two loads in flight", found);
    }
}
