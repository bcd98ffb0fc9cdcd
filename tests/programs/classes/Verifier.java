import module java.base;

/** Malformed class files and unverifiable code are rejected with the right error, and their valid neighbours are accepted. */
public class Verifier {
    static final int PUBLIC = 1, PRIVATE = 2, STATIC = 8, FINAL = 0x10, VOLATILE = 0x40, NATIVE = 0x100, INTERFACE = 0x200, ABSTRACT = 0x400;
    static final String OBJECT = "java/lang/Object", INIT = "M:java/lang/Object.<init>:()V", LENGTH = "M:java/lang/String.length:()I";

    /** Writes a class named T with no checks at all. */
    static class Raw {
        final ByteBuffer pool = ByteBuffer.allocate(8192);
        final List<byte[]> fields = new ArrayList<>(), methods = new ArrayList<>(), attributes = new ArrayList<>();
        int count = 1, major = 69, minor, flags = PUBLIC;
        String parent = OBJECT, interfaces = "#0";

        int entry(String text) {
            pool.put(bytes(text));
            return count++;
        }

        int utf(String text) {
            pool.put((byte) 1).putShort((short) text.length()).put(text.getBytes(StandardCharsets.ISO_8859_1));
            return count++;
        }

        int member(int tag, String text) {
            String[] part = text.split("[.:]");
            return entry(tag + " C:" + part[0] + " #" + entry("12 U:" + part[1] + " U:" + part[2]));
        }

        /** Words are mnemonics, bytes, #shorts, or constants: U: text, C: class, S: string, F: field, M: method, I: interface method. */
        byte[] bytes(String text) {
            ByteBuffer out = ByteBuffer.allocate(1024);
            for (String word : text.isEmpty() ? new String[0] : text.split(" +")) {
                String rest = word.substring(Math.min(2, word.length()));
                switch (word.charAt(0)) {
                    case '#' -> out.putShort((short) Integer.parseInt(word.substring(1)));
                    case 'U' -> out.putShort((short) utf(rest));
                    case 'C' -> out.putShort((short) entry("7 U:" + rest));
                    case 'S' -> out.putShort((short) entry("8 U:" + rest));
                    case 'F', 'M', 'I' -> out.putShort((short) member(9 + "FMI".indexOf(word.charAt(0)), rest));
                    default -> out.put((byte) (Character.isLetter(word.charAt(0)) ? opcode(word) : Integer.parseInt(word)));
                }
            }
            return Arrays.copyOf(out.array(), out.position());
        }

        static int opcode(String mnemonic) { return Opcode.valueOf(mnemonic.toUpperCase(Locale.ROOT)).bytecode(); }

        static byte[] join(byte[]... parts) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (byte[] part : parts) out.writeBytes(part);
            return out.toByteArray();
        }

        byte[] attribute(String name, byte[] body) { return join(bytes("U:" + name + " #0 #" + body.length), body); }

        byte[] table(List<byte[]> items) { return join(bytes("#" + items.size()), join(items.toArray(byte[][]::new))); }

        void field(int access, String name, String type, byte[]... extra) {
            fields.add(join(bytes("#" + access + " U:" + name + " U:" + type), table(List.of(extra))));
        }

        void bodiless(int access, String name, String type) { methods.add(bytes("#" + access + " U:" + name + " U:" + type + " #0")); }

        /** The body is "code | stack map | exception table"; max_stack and max_locals are both 3. */
        void method(int access, String name, String type, String body) {
            String[] part = Stream.of((body + "||").split("\\|", -1)).map(String::strip).toArray(String[]::new);
            byte[] code = bytes(part[0]), handlers = bytes(part[2]);
            List<byte[]> map = part[1].isEmpty() || major < 50 ? List.of() : List.of(attribute("StackMapTable", bytes(part[1])));
            methods.add(join(bytes("#" + access + " U:" + name + " U:" + type + " #1"), attribute("Code",
                    join(bytes("#3 #3 #0 #" + code.length), code, bytes("#" + handlers.length / 8), handlers, table(map)))));
        }

        byte[] build() {
            byte[] rest = join(bytes("#" + flags + " C:T " + (parent == null ? "#0 " : "C:" + parent + " ") + interfaces),
                    table(fields), table(methods), table(attributes));
            return join(bytes("202 254 186 190 #" + minor + " #" + major + " #" + count), Arrays.copyOf(pool.array(), pool.position()), rest);
        }
    }

    static byte[] build(Consumer<Raw> edit) {
        Raw raw = new Raw();
        edit.accept(raw);
        return raw.build();
    }

    static Object link(byte[] bytes) {
        return Show.outcome(() -> Class.forName("T", true, new Show.Loader().add("T", bytes)) != null ? "ok" : null).toString()
                .replace("throws java.lang.", "");
    }

    static void format(String label, Consumer<Raw> edit) { Show.line(label, link(build(edit))); }

    /** Tries a method in a current class file and in one old enough to need type inference. */
    static void method(String label, int access, String name, String type, String body) {
        Show.line(label, IntStream.of(69, 49).mapToObj(major -> link(build(raw -> {
            raw.major = major;
            raw.field(0, "own", "I");
            raw.method(access, name, type, body);
        }))).toList());
    }

    static void code(String label, String type, String body) { method(label, STATIC, "m", type, body); }

    static void formats() {
        byte[] valid = build(raw -> raw.method(STATIC, "m", "()V", "return")), magic = valid.clone();
        magic[3]++;
        Show.line("valid, bad magic, extra byte", Show.all(link(valid), link(magic), link(Arrays.copyOf(valid, valid.length + 1))));
        Show.line("every truncation", IntStream.range(0, valid.length).mapToObj(n -> link(Arrays.copyOf(valid, n))).distinct().toList());
        for (int[] v : new int[][] {{44, 0}, {45, 3}, {55, 7}, {56, 1}, {68, 65535}, {69, 65535}, {70, 0}}) {
            format("version " + v[0] + "." + v[1], raw -> { raw.major = v[0]; raw.minor = v[1]; });
        }
        format("unknown constant tag", raw -> raw.entry("2 #0"));
        format("constant index out of range", raw -> raw.entry("8 #999"));
        format("constant of the wrong kind", raw -> raw.entry("7 S:x"));
        format("second half of a long", raw -> { raw.entry("5 #0 #0 #0 #0"); raw.entry("8 #" + raw.count++); });
        format("method type too early", raw -> { raw.major = 50; raw.entry("16 U:()V"); });
        format("handle of the wrong kind", raw -> raw.entry("15 1 " + LENGTH));
        format("no bootstrap table", raw -> raw.entry("18 #0 #" + raw.entry("12 U:m U:()V")));
        for (String text : List.of("\0", "\u00c3", "\u00f0\u009f\u0098\u0080", "\u00c0\u0080")) {
            format("UTF-8 " + text.chars().boxed().toList(), raw -> raw.utf(text));
        }
        format("no superclass", raw -> raw.parent = null);
        for (String parent : List.of("java/lang/String", "java/lang/Runnable", "[I", "T", "java/util/ImmutableCollections")) {
            format("extends " + parent, raw -> raw.parent = parent);
        }
        format("implements a class", raw -> raw.interfaces = "#1 C:java/lang/Number");
        format("implements twice", raw -> raw.interfaces = "#2 C:java/lang/Runnable C:java/lang/Runnable");
        format("final and abstract", raw -> raw.flags = FINAL | ABSTRACT);
        format("interface not abstract", raw -> raw.flags = INTERFACE);
        format("old interface not abstract", raw -> { raw.flags = INTERFACE; raw.major = 49; });
        format("interface with an instance field", raw -> { raw.flags = INTERFACE | ABSTRACT; raw.field(PUBLIC, "f", "I"); });
        format("duplicate field", raw -> { raw.field(0, "f", "I"); raw.field(STATIC, "f", "I"); });
        format("fields overloaded by type", raw -> { raw.field(0, "f", "I"); raw.field(0, "f", "J"); });
        format("final volatile", raw -> raw.field(FINAL | VOLATILE, "f", "I"));
        for (String name : List.of("a.b", "a;", "", "<+>")) format("field named '" + name + "'", raw -> raw.field(0, name, "I"));
        for (String type : List.of("V", "L;", "La//b;", "II", "[")) format("field of type " + type, raw -> raw.field(0, "f", type));
        format("256 dimensions", raw -> raw.field(0, "f", "[".repeat(256) + "I"));
        format("constant of another type", raw -> raw.field(STATIC, "f", "I", raw.attribute("ConstantValue", raw.bytes("S:x"))));
        format("method named <m>", raw -> raw.bodiless(NATIVE, "<m>", "()V"));
        format("public and private", raw -> raw.bodiless(NATIVE | PUBLIC | PRIVATE, "m", "()V"));
        format("duplicate method", raw -> { raw.bodiless(NATIVE, "m", "()V"); raw.bodiless(NATIVE, "m", "()V"); });
        format("missing code", raw -> raw.bodiless(0, "m", "()V"));
        format("native with code", raw -> raw.method(NATIVE, "m", "()V", "return"));
        format("255 argument slots", raw -> raw.bodiless(NATIVE | STATIC, "m", "(" + "J".repeat(127) + "I)V"));
        format("256 argument slots", raw -> raw.bodiless(NATIVE, "m", "(" + "J".repeat(127) + "I)V"));
        format("constructor with a result", raw -> raw.method(0, "<init>", "()I", "iconst_0 ireturn"));
        format("overrides a final method", raw -> raw.method(PUBLIC, "notify", "()V", "return"));
        format("unknown attribute", raw -> raw.attributes.add(raw.attribute("Vendor", raw.bytes("1 2 3"))));
        format("attribute of the wrong length", raw -> raw.attributes.add(raw.attribute("SourceFile", raw.bytes("U:x 0"))));
        format("version 50 falls back to inference", raw -> { raw.major = 50; raw.method(STATIC, "m", "()V", "goto #3 return"); });
    }

    static void typeChecks() {
        code("empty", "()V", "");
        code("arguments exceed locals", "(JJ)V", "return");
        code("falls off the end", "()V", "nop");
        code("unknown opcode", "()V", "203 return");
        code("cut instruction", "()V", "sipush 0");
        code("underflow", "()V", "pop return");
        code("overflow", "()V", "lconst_0 lconst_0 return");
        code("values left on return", "()V", "lconst_0 return");
        code("local out of range", "()V", "lconst_0 lstore_2 return");
        code("unset local", "()I", "iload_0 ireturn");
        code("int as reference", "(I)Ljava/lang/Object;", "aload_0 areturn");
        code("float as int", "()I", "fconst_0 ireturn");
        code("missing result", "()I", "return");
        code("half a long", "()V", "lconst_0 pop return");
        code("swap of a long", "()V", "lconst_0 swap return");
        code("overwritten half", "(J)J", "iconst_0 istore_1 lload_0 lreturn");
        code("Object as String", "(Ljava/lang/Object;)I", "aload_0 invokevirtual " + LENGTH + " ireturn");
        code("Object as an interface", "(Ljava/lang/Object;)Ljava/lang/Runnable;", "aload_0 areturn");
        code("array as Cloneable", "([I)Ljava/lang/Cloneable;", "aload_0 areturn");
        format("array as Runnable", raw -> raw.method(STATIC, "m", "([I)Ljava/lang/Runnable;", "aload_0 areturn"));
        code("int[] as Object[]", "([I)[Ljava/lang/Object;", "aload_0 areturn");
        code("covariant arrays", "([[Ljava/lang/Integer;)[[Ljava/lang/Number;", "aload_0 areturn");
        code("same missing class", "(LGone;)LGone;", "aload_0 areturn");
        code("needs a missing class", "(LGone;)Ljava/lang/Number;", "aload_0 areturn");
        code("iaload from byte[]", "([B)I", "aload_0 iconst_0 iaload ireturn");
        code("element of null", "()Ljava/lang/String;", "aconst_null iconst_0 aaload areturn");
        code("throws a String", "()V", "ldc_w S:x athrow");
        code("ldc2 of a String", "()V", "ldc2_w S:x return");
        code("bad array type code", "()V", "iconst_0 newarray 3 return");
        code("too many dimensions", "()V", "iconst_0 iconst_0 multianewarray C:[I 2 return");
        code("wrong interface count", "(Ljava/lang/Runnable;)V", "aload_0 invokeinterface I:java/lang/Runnable.run:()V 2 0 return");
        code("field constant in a call", "()V", "invokestatic F:T.own:I return");
        code("protected clone of another object", "(Ljava/lang/Object;)V",
                "aload_0 invokevirtual M:java/lang/Object.clone:()Ljava/lang/Object; return");
        method("invokespecial of an unrelated class", 0, "m", "()I", "aload_0 invokespecial " + LENGTH + " ireturn");
    }

    static void controlAndConstruction() {
        code("branch with a frame", "(I)V", "iload_0 ifeq #3 return | #1 4");
        code("branch without a frame", "(I)V", "iload_0 ifeq #3 return");
        code("into an instruction", "()V", "goto #4 sipush 0 177 return | #1 4");
        code("out of the method", "()V", "goto #-1");
        code("frame lies about a local", "(F)V", "goto #3 return | #1 255 #3 #1 1 #0");
        code("stack heights disagree", "(I)V", "iload_0 ifeq #4 iconst_0 return | #1 5");
        code("unreachable nonsense", "()V", "return pop return | #1 1");
        code("unsorted lookupswitch", "(I)V", "iload_0 lookupswitch #0 #0 #27 #0 #2 #0 #2 #0 #27 #0 #1 #0 #27 return | #1 28");
        code("inverted tableswitch", "(I)V", "iload_0 tableswitch #0 #0 #15 #0 #1 #0 #0 return | #1 16");
        code("subroutine", "()V", "jsr #4 return astore_0 ret 0");
        code("recursive subroutine", "()V", "jsr #4 return astore_0 jsr #-1 ret 0");
        code("ret to an int", "(I)V", "ret 0");
        code("handler", "()V", "nop return athrow | #1 66 7 C:java/lang/Throwable | #0 #1 #2 #0");
        code("handler for a String", "()V", "nop return return | #1 66 7 C:java/lang/String | #0 #1 #2 C:java/lang/String");
        code("empty handler range", "()V", "nop return athrow | #1 66 7 C:java/lang/Throwable | #1 #1 #2 #0");
        code("handler sees a changed local", "(I)I",
                "fconst_0 fstore_0 iconst_0 ireturn iload_0 ireturn | #1 68 7 C:java/lang/Throwable | #0 #3 #4 #0");
        code("uninitialized result", "()Ljava/lang/Object;", "new C:java/lang/Object areturn");
        code("initialized twice", "()V", "new C:java/lang/Object dup invokespecial " + INIT + " invokespecial " + INIT + " return");
        code("another class's constructor", "()V", "new C:java/lang/String invokespecial " + INIT + " return");
        code("new of an array", "()V", "new C:[I return");
        method("no super call", 0, "<init>", "()V", "return");
        method("throw instead of a super call", 0, "<init>", "()V", "aconst_null athrow");
        method("own field set early", 0, "<init>", "()V", "aload_0 iconst_0 putfield F:T.own:I aload_0 invokespecial " + INIT + " return");
        method("own field read early", 0, "<init>", "()V", "aload_0 getfield F:T.own:I aload_0 invokespecial " + INIT + " return");
    }

    public static void main(String[] args) throws Exception {
        formats();
        typeChecks();
        controlAndConstruction();
        Show.Loader loader = new Show.Loader().add("T", build(raw -> raw.method(STATIC, "m", "()V", "pop return")));
        Show.value("loading does not verify", () -> loader.loadClass("T"));
        for (String attempt : List.of("linking does", "and again")) Show.value(attempt, () -> Class.forName("T", true, loader));
    }
}
