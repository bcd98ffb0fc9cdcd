import module java.base;
import static java.lang.classfile.ClassFile.*;

/** Resolution, access control and selection among classes that were not compiled together. */
public class MethodSelection {
    static final MethodTypeDesc TEXT = Show.Loader.sig("()Ljava/lang/String;");
    static final int ABSENT = -1, PACKAGE = 0, ABSTRACT = ACC_PUBLIC | ACC_ABSTRACT, STATIC = ACC_PUBLIC | ACC_STATIC;
    static Show.Loader loader = new Show.Loader();
    static int callers;

    /** Declares m(), which returns the name of its owner. */
    static void members(ClassBuilder builder, String name, int flags, String... interfaces) {
        builder.withInterfaceSymbols(Stream.of(interfaces).map(ClassDesc::of).toList());
        if (flags == ABSENT) return;
        if ((flags & ACC_ABSTRACT) != 0) builder.withMethod("m", TEXT, flags, method -> {});
        else builder.withMethodBody("m", TEXT, flags, code -> code.ldc(name).areturn());
    }

    static void type(String name, String parent, int flags, String... interfaces) {
        loader.add(name, c -> members(Show.Loader.extend(c, parent == null ? "java.lang.Object" : parent), name, flags, interfaces));
    }

    static void face(String name, int flags, String... interfaces) {
        loader.add(name, c -> members(c.withFlags(ABSTRACT | ACC_INTERFACE), name, flags, interfaces));
    }

    static void run(String label, String from, Consumer<CodeBuilder> body, Object argument) throws Exception {
        String caller = from + ".Caller" + callers++;
        loader.add(caller, c -> c.withMethodBody("run", Show.Loader.sig("(Ljava/lang/Object;)Ljava/lang/Object;"), STATIC,
                body.andThen(CodeBuilder::areturn)));
        Show.hot(label, 2000, loader.bind(caller, "run", argument));
    }

    static void call(String from, Opcode opcode, String owner, Object receiver) throws Exception {
        run(opcode + " " + owner + " on " + (receiver == null ? null : receiver.getClass().getName()) + " from " + from, from, code -> {
            if (opcode != Opcode.INVOKESTATIC) code.aload(0);
            if (opcode == Opcode.INVOKEVIRTUAL || owner.equals("p.Concrete") && receiver != null) code.checkcast(ClassDesc.of(owner));
            code.invoke(opcode, ClassDesc.of(owner), "m", TEXT, opcode == Opcode.INVOKEINTERFACE);
        }, receiver);
    }

    static void virtual(String from, String owner, String receiver) throws Exception {
        call(from, Opcode.INVOKEVIRTUAL, owner, loader.make(receiver));
    }

    static void onInterface(String owner, String receiver) throws Exception { call("p", Opcode.INVOKEINTERFACE, owner, loader.make(receiver)); }

    static void defaults() throws Exception {
        face("p.Default", ACC_PUBLIC);
        face("p.Refined", ACC_PUBLIC, "p.Default");
        face("p.Rival", ACC_PUBLIC);
        face("p.Abstract", ABSTRACT);
        face("p.Reabstracted", ABSTRACT, "p.Default");
        face("p.Static", STATIC);
        type("p.Diamond", null, ABSENT, "p.Default", "p.Refined");
        type("p.Conflict", null, ABSENT, "p.Default", "p.Rival");
        type("p.Mixed", null, ABSENT, "p.Abstract", "p.Default", "p.Static");
        type("p.Missing", null, ABSENT, "p.Reabstracted");
        type("p.Concrete", null, ACC_PUBLIC);
        type("p.ClassWins", "p.Concrete", ABSENT, "p.Refined");
        type("p.Shy", null, ACC_PROTECTED, "p.Default");
        type("p.Private", null, ACC_PRIVATE, "p.Default");
        type("p.OnlyStatic", null, ABSENT, "p.Static");
        for (String receiver : List.of("p.Diamond", "p.Mixed", "p.Missing", "p.ClassWins", "p.Shy", "p.Private")) {
            onInterface("p.Default", receiver);
            virtual("p", receiver, receiver);
        }
        virtual("p", "p.Conflict", "p.Conflict");
        onInterface("p.Abstract", "p.Mixed");
        onInterface("p.Default", "p.Concrete");
        onInterface("p.Concrete", "p.Concrete");
        onInterface("p.Static", "p.Mixed");
        virtual("p", "p.Default", "p.Diamond");
        call("p", Opcode.INVOKESTATIC, "p.OnlyStatic", null);
        call("p", Opcode.INVOKESTATIC, "p.Concrete", null);
        call("p", Opcode.INVOKEVIRTUAL, "p.OnlyStatic", null);
        run("Object method through an interface", "p", code -> code.ldc("text").invokeinterface(ClassDesc.of("java.lang.Comparable"),
                "toString", TEXT), null);
    }

    static void packages() throws Exception {
        type("p.A", null, PACKAGE);
        type("q.B", "p.A", ACC_PUBLIC);
        type("p.C", "q.B", ACC_PUBLIC);
        type("p.Opened", "p.A", ACC_PUBLIC);
        type("q.Transitive", "p.Opened", ACC_PUBLIC);
        type("q.Guarded", null, ACC_PROTECTED);
        for (String receiver : List.of("q.B", "p.C", "q.Transitive")) virtual("p", "p.A", receiver);
        virtual("p", "q.B", "p.C");
        virtual("q", "p.A", "q.B");
        virtual("p", "q.Guarded", "q.Guarded");
        Show.Loader first = loader;
        first.loadClass("p.A");
        loader = new Show.Loader(first);
        type("p.Foreign", "p.A", ACC_PUBLIC);
        Object foreign = loader.make("p.Foreign");
        run("same package name, other loader", "p", code -> code.aload(0).checkcast(ClassDesc.of("p.A"))
                .invokevirtual(ClassDesc.of("p.A"), "m", TEXT), foreign);
        loader = first;
        call("p", Opcode.INVOKEVIRTUAL, "p.A", foreign);
        loader.add("q.Grandchild", c -> Show.Loader.extend(c, "q.Transitive").withMethodBody("m", TEXT, ACC_PUBLIC,
                code -> code.aload(0).invokespecial(ClassDesc.of("p.Opened"), "m", TEXT).areturn()));
        virtual("p", "p.A", "q.Grandchild");
    }

    static void nestsAndFields() throws Exception {
        ClassDesc host = ClassDesc.of("n.Host"), text = ConstantDescs.CD_String;
        loader.add("n.Host", c -> members(Show.Loader.extend(c, "java.lang.Object").with(NestMembersAttribute.ofSymbols(ClassDesc.of("n.Member")))
                .withField("fixed", text, STATIC | ACC_FINAL).withField("own", text, ACC_PUBLIC), "n.Host", ACC_PRIVATE));
        type("n.Sub", "n.Host", ACC_PUBLIC);
        for (String name : List.of("n.Member", "n.Pretender")) {
            loader.add(name, c -> c.with(NestHostAttribute.of(host)).withMethodBody("run", Show.Loader.sig("(Ln/Host;)Ljava/lang/String;"),
                    STATIC, code -> code.aload(0).invokevirtual(host, "m", TEXT).areturn()));
            Show.hot(name + " of " + loader.loadClass(name).getNestHost(), 2000, loader.bind(name, "run", loader.make("n.Sub")));
        }
        run("store to a final field", "n", code -> code.ldc("x").dup().putstatic(host, "fixed", text), null);
        run("instance field as static", "n", code -> code.getstatic(host, "own", text), null);
        run("field of another type", "n", code -> code.getstatic(host, "fixed", ConstantDescs.CD_Object), null);
        run("new of an interface", "p", code -> code.new_(ClassDesc.of("p.Default")).pop().ldc("made"), null);
        run("missing class", "p", code -> code.ldc("x").checkcast(ClassDesc.of("p.Nowhere")), null);
        run("null needs no class", "p", code -> code.aconst_null().checkcast(ClassDesc.of("p.Nowhere")).pop().ldc("passed"), null);
        loader.add("q.Hidden", c -> c.withFlags(0));
        run("array of a hidden class", "p", code -> code.iconst_0().anewarray(ClassDesc.of("q.Hidden")), null);
    }

    public static void main(String[] args) throws Exception {
        defaults();
        packages();
        nestsAndFields();
    }
}
