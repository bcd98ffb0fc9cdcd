import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;
import static java.lang.constant.DirectMethodHandleDesc.Kind.*;
import static java.lang.invoke.MethodType.methodType;

import module java.base;

/** What failed lookups, constants and definitions say, and what method handles make of unusual members. */
public class LinkageMessages {
    public interface Greeter {
        default String greet() { return "default"; }

        String name();

        static String make() { return "static"; }

        private String secret() { return "private"; }
    }

    public interface Polite extends Greeter {}

    public abstract static class Partial implements Polite {
        public static int count;
        public final int fixed = 1;

        private static void hidden() {}

        protected void guarded() {}
    }

    public static final class Whole extends Partial {
        @Override public String name() { return "whole"; }
    }

    public static Object fail(MethodHandles.Lookup lookup, String name, Object type, Object... rest) throws Throwable {
        throw name.equals("error") ? new AssertionError(name) : new IOException(name);
    }

    public static Object echo(MethodHandles.Lookup lookup, String name, Class<?> type, Object... rest) { return Show.text(rest); }

    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    static final ClassDesc SELF = describe(LinkageMessages.class), PARTIAL = describe(Partial.class), GREETER = describe(Greeter.class);

    static ClassDesc describe(Class<?> type) { return type.describeConstable().orElseThrow(); }

    /** Prints the result, or the whole chain of what was thrown, without addresses and hashes. */
    static void show(String label, Show.Value value) {
        StringJoiner text = new StringJoiner(" <- ");
        try {
            text.add(Show.text(value.get()));
        } catch (Throwable thrown) {
            for (Throwable link = thrown; link != null; link = link.getCause()) text.add(link.toString());
        }
        Show.line(label, text.toString().replaceAll("(@|/|\\+)(0x)?\\p{XDigit}{5,}\\b", "$1"));
    }

    public static void main(String[] args) throws Throwable {
        lookups();
        constants();
        instructions();
        specialCalls();
        nests();
        definitions();
        constraints();
    }

    static void lookups() {
        MethodType text = methodType(String.class), none = methodType(void.class);
        for (Class<?> type : List.of(Greeter.class, Partial.class, Whole.class)) {
            for (String name : List.of("greet", "name", "toString", "secret", "make")) {
                show(type.getSimpleName() + "." + name, () -> {
                    MethodHandle handle = LOOKUP.findVirtual(type, name, text);
                    Object result = name.equals("toString") ? "" : handle.invoke(new Whole());
                    return Show.all(LOOKUP.revealDirect(handle), result);
                });
            }
        }
        show("instance as static", () -> LOOKUP.findStatic(Whole.class, "name", text));
        show("static as virtual", () -> LOOKUP.findVirtual(Partial.class, "hidden", none));
        show("static as special", () -> LOOKUP.findSpecial(LinkageMessages.class, "lookups", none, LinkageMessages.class));
        show("indirect default", () -> MethodHandles.privateLookupIn(Whole.class, LOOKUP).findSpecial(Greeter.class, "greet", text, Whole.class));
        show("inherited constructor", () -> LOOKUP.findConstructor(Integer.class, none));
        show("interface constructor", () -> LOOKUP.findConstructor(Greeter.class, none));
        show("abstract constructor", () -> LOOKUP.findConstructor(Partial.class, none).invoke());
        show("initializer", () -> LOOKUP.findStatic(LinkageMessages.class, "<clinit>", none));
        show("of a primitive", () -> LOOKUP.findVirtual(int.class, "toString", text));
        show("of an array", () -> LOOKUP.findVirtual(int[].class, "toString", text));
        show("clone of an interface", () -> LOOKUP.findVirtual(Greeter.class, "clone", methodType(Object.class)));
        show("no field", () -> LOOKUP.findGetter(Partial.class, "fixed", long.class));
        show("static field as instance", () -> LOOKUP.findGetter(Partial.class, "count", int.class));
        show("instance field as static", () -> LOOKUP.findStaticSetter(Partial.class, "fixed", int.class));
        show("final field", () -> LOOKUP.findSetter(Whole.class, "fixed", int.class));
        show("private elsewhere", () -> LOOKUP.findVirtual(String.class, "isLatin1", methodType(boolean.class)));
        Show.value("public lookup", () -> MethodHandles.publicLookup().findStatic(Partial.class, "hidden", none));
        Show.value("invokeBasic", () -> LOOKUP.findVirtual(MethodHandle.class, "invokeBasic", none));
        Show.value("linkToStatic", () -> LOOKUP.findStatic(MethodHandle.class, "linkToStatic", none));
        show("invokeExact", () -> LOOKUP.findVirtual(MethodHandle.class, "invokeExact", text).invoke(MethodHandles.constant(String.class, "x")));
        show("wrong receiver", () -> MethodHandles.explicitCastArguments(LOOKUP.findVirtual(Greeter.class, "name", text),
                methodType(String.class, Object.class)).invoke("text"));
    }

    static void run(String label, Consumer<CodeBuilder> body) {
        Show.Loader loader = new Show.Loader().add("Test", builder -> builder.withMethodBody("run",
                MethodTypeDesc.of(CD_Object), ACC_PUBLIC | ACC_STATIC, body.andThen(CodeBuilder::areturn)));
        show(label, () -> loader.bind("Test", "run").get());
        show(label + " again", () -> loader.bind("Test", "run").get());
    }

    static void handle(String label, DirectMethodHandleDesc.Kind kind, ClassDesc owner, String name, String descriptor) {
        run(label, code -> code.ldc(MethodHandleDesc.of(kind, owner, name, descriptor)));
    }

    static void constants() {
        handle("absent method", STATIC, PARTIAL, "absent", "(I)V");
        handle("absent field", GETTER, PARTIAL, "absent", "I");
        handle("absent constructor", CONSTRUCTOR, CD_Integer, "<init>", "()V");
        handle("private method", STATIC, PARTIAL, "hidden", "()V");
        handle("private field", GETTER, CD_String, "value", "[B");
        handle("wrong field kind", GETTER, PARTIAL, "count", "I");
        handle("wrong method kind", STATIC, PARTIAL, "greet", "()Ljava/lang/String;");
        handle("interface as class", STATIC, GREETER, "make", "()Ljava/lang/String;");
        handle("class as interface", INTERFACE_VIRTUAL, PARTIAL, "greet", "()Ljava/lang/String;");
        run("array clone", code -> code.ldc(code.constantPool().methodHandleEntry(VIRTUAL.refKind,
                code.constantPool().methodRefEntry(CD_int.arrayType(), "clone", MethodTypeDesc.of(CD_Object)))));
        handle("polymorphic", VIRTUAL, CD_MethodHandle, "invokeExact", "(I)J");
        handle("access mode", VIRTUAL, CD_VarHandle, "get", "(I)J");
        run("absent type", code -> code.ldc(Show.Loader.sig("(LAbsent;)V")));
        run("private type", code -> code.ldc(Show.Loader.sig("([Ljava/lang/AbstractStringBuilder;)V")));

        String fails = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;";
        DirectMethodHandleDesc fail = MethodHandleDesc.of(STATIC, SELF, "fail", fails);
        DirectMethodHandleDesc echo = ofConstantBootstrap(SELF, "echo", CD_Object, CD_Object.arrayType());
        for (String name : List.of("error", "exception")) {
            run("constant " + name, code -> code.ldc(DynamicConstantDesc.ofNamed(fail, name, CD_Object)));
            run("site " + name, code -> code.invokedynamic(DynamicCallSiteDesc.of(fail, name, MethodTypeDesc.of(CD_Object))));
        }
        ConstantDesc array = DynamicConstantDesc.ofNamed(BSM_INVOKE, "array", CD_int.arrayType(),
                MethodHandleDesc.of(STATIC, describe(LinkageMessages.class), "pair", "()[I"));
        for (ConstantDesc argument : List.of(NULL, array, 1L, CD_String)) {
            run("lone argument", code -> code.ldc(DynamicConstantDesc.ofNamed(echo, "echo", CD_Object, argument)));
        }
        run("absent argument", code -> code.ldc(DynamicConstantDesc.ofNamed(echo, "echo", CD_Object, ClassDesc.of("Absent"))));
    }

    public static int[] pair() { return new int[] {1, 2}; }

    static void instructions() {
        MethodTypeDesc text = MethodTypeDesc.of(CD_String);
        run("getstatic of instance", code -> code.getstatic(PARTIAL, "fixed", CD_int).aconst_null());
        run("getfield of static", code -> code.aconst_null().getfield(PARTIAL, "count", CD_int).aconst_null());
        run("putfield of final", code -> code.aconst_null().iconst_0().putfield(PARTIAL, "fixed", CD_int).aconst_null());
        run("putstatic of final", code -> code.aconst_null().putstatic(CD_Boolean, "TRUE", CD_Boolean).aconst_null());
        run("invokestatic of instance", code -> code.invokestatic(PARTIAL, "greet", text));
        run("invokevirtual of static", code -> code.aconst_null().invokevirtual(SELF, "pair", Show.Loader.sig("()[I")));
        run("invokeinterface of static", code -> code.aconst_null().invokeinterface(GREETER, "make", text));
        run("invokeinterface of private", code -> code.aconst_null().invokeinterface(GREETER, "secret", text));
        run("invokeinterface on a stranger", code -> code.ldc("").invokeinterface(GREETER, "name", text));
        run("invokestatic of an interface", code -> code.invokestatic(GREETER, "make", text, false));
        run("inherited constructor", code -> code.new_(CD_Integer).dup().invokespecial(CD_Integer, "<init>", MTD_void));
        run("new of abstract", code -> code.new_(PARTIAL).aconst_null());
        run("new of Class", code -> code.new_(CD_Class).aconst_null());
        run("invokestatic of an absent method of an interface", code -> code.invokestatic(GREETER, "absent", text, false));
        run("invokevirtual of an interface", code -> code.aconst_null().invokevirtual(GREETER, "make", text));
        run("not exported", code -> code.ldc(ClassDesc.of("jdk.internal.misc.VM")));
    }

    /** The verifier takes any object for an interface, so the instruction has to check its receiver. */
    static void specialCalls() throws Exception {
        ClassDesc face = ClassDesc.of("Face");
        MethodTypeDesc text = MethodTypeDesc.of(CD_String), call = MethodTypeDesc.of(CD_Object, CD_Object);
        Show.Loader loader = new Show.Loader().add("Member", builder -> Show.Loader.extend(builder, "java.lang.Object").withInterfaceSymbols(face));
        loader.add("Face", builder -> {
            builder.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT).withInterfaceSymbols(GREETER);
            builder.withMethodBody("own", text, ACC_PRIVATE, code -> code.ldc("own").areturn());
            Map.of("own", face, "greet", GREETER, "make", GREETER).forEach((name, owner) -> builder.withMethodBody(name, call,
                    ACC_PUBLIC | ACC_STATIC, code -> code.aload(0).invokespecial(owner, name, text, true).areturn()));
        });
        for (String name : List.of("own", "greet", "make")) {
            Method method = loader.loadClass("Face").getMethod(name, Object.class);
            Object member = loader.make("Member");
            show("invokespecial of " + name, () -> method.invoke(null, member));
            Show.hot("and hot", 2000, () -> method.invoke(null, member));
            show("and on a stranger", () -> method.invoke(null, new Whole()));
        }
    }

    static void nests() {
        for (ClassDesc host : List.of(ClassDesc.of("Absent"), ClassDesc.of("Host"), CD_String, CD_int.arrayType())) {
            Show.Loader loader = new Show.Loader().add("Host", builder -> builder.withField("own", CD_Object, ACC_PRIVATE | ACC_STATIC));
            loader.add("Test", builder -> builder.with(NestHostAttribute.of(host)).withMethodBody("run", MethodTypeDesc.of(CD_Object),
                    ACC_PUBLIC | ACC_STATIC, code -> code.getstatic(ClassDesc.of("Host"), "own", CD_Object).areturn()));
            show("claims the nest of " + host.displayName(), () -> loader.bind("Test", "run").get());
        }
    }

    static void define(String label, String name, Consumer<ClassBuilder> builder) {
        show(label, () -> new Show.Loader().add(name, builder).loadClass(name));
    }

    static void definitions() {
        define("final superclass", "Test", builder -> builder.withSuperclass(CD_String));
        define("interface as superclass", "Test", builder -> builder.withSuperclass(GREETER));
        define("class as interface", "Test", builder -> builder.withInterfaceSymbols(PARTIAL));
        define("interfaces come first", "Test", builder -> builder.withSuperclass(ClassDesc.of("Absent")).withInterfaceSymbols(PARTIAL));
        show("loader that asks itself", () -> Class.forName("a.B", false, new ClassLoader() {
            @Override public Class<?> loadClass(String name) throws ClassNotFoundException { return Class.forName(name, false, this); }
        }));
        define("own superclass", "Test", builder -> builder.withSuperclass(ClassDesc.of("Test")));
        define("absent superclass", "Test", builder -> builder.withSuperclass(ClassDesc.of("Absent")));
        define("sealed interface", "Test", builder -> builder.withInterfaceSymbols(CD_ConstantDesc));
        show("not permitted", () -> new Show.Loader().add("Test", builder -> builder.withSuperclass(ClassDesc.of("Sealed")))
                .add("Sealed", builder -> builder.with(PermittedSubclassesAttribute.ofSymbols(PARTIAL))).loadClass("Test"));
        define("private superclass", "Test", builder -> builder.withSuperclass(ClassDesc.of("java.io.FileSystem")));
        define("final method", "Test", builder -> builder.withMethodBody("notify", MTD_void, ACC_PUBLIC, CodeBuilder::return_));
        define("prohibited package", "java.lang.Test", _ -> {});
        show("prohibited package, unnamed", () -> new Show.Loader().define(null, ClassFile.of().build(ClassDesc.of("java.lang.Test"), _ -> {})));
        byte[] bytes = Show.Loader.bytesOf(Polite.class);
        show("wrong name", () -> new Show.Loader().define("Other", bytes));
        show("twice", () -> {
            Show.Loader loader = new Show.Loader();
            return Show.all(loader.define(null, bytes), loader.define(null, bytes));
        });
        show("declaring class of a copy", () -> new Show.Loader().define(null, bytes).getDeclaringClass());
        show("declaring class of a hidden class", () -> LOOKUP.defineHiddenClass(bytes, false).lookupClass().getDeclaringClass());
        show("code source of an array", () -> Whole[].class.getProtectionDomain().getCodeSource());
        show("array of a hidden class", () -> LOOKUP.defineHiddenClass(bytes, false).lookupClass().arrayType().getName());
        for (String name : List.of("", "a/b", "[V", "[La.B;", "[Ljava.lang.String", "int", "Ljava.lang.String;", "[".repeat(256) + "I")) {
            String label = name.substring(0, Math.min(20, name.length()));
            show("boot " + label, () -> Show.outcome(() -> Class.forName(name, false, null)));
            if (name.equals(label)) show("application " + label, () -> Class.forName(name));
        }
        show("boot loader's message", () -> Class.forName("a.B", false, null));
    }

    public static class Token {}

    public static class Holder {
        public static Token token = new Token();

        public Token get() { return token; }
    }

    public static class Overrider extends Holder {
        @Override public Token get() { return null; }
    }

    public interface Source { Token get(); }

    public static class Implementor implements Source {
        @Override public Token get() { return null; }
    }

    public static class User {
        public static Object field() { return Show.all(new Token(), Holder.token); }

        public static Object method() { return Show.all(new Token(), new Holder().get()); }

        public static Object later() { return Show.all(new Holder().get(), new Token()); }
    }

    static void constraints() {
        new Holder();
        for (String method : List.of("field", "method", "later")) {
            show("constraint on " + method, () -> new Show.Loader().copy(User.class, Token.class).bind(User.class.getName(), method).get());
        }
        for (Class<?> type : List.of(Overrider.class, Implementor.class)) {
            show("constraint on " + type.getSimpleName(), () -> {
                Show.Loader loader = new Show.Loader().copy(type, Token.class);
                return Show.all(loader.loadClass(Token.class.getName()), loader.make(type.getName()));
            });
        }
    }
}
