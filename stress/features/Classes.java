import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.constant.ConstantDescs.CD_int;

import module java.base;

/** Writes class files and jars of any size. */
final class Classes {
    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        /** Verifies it too. */
        Class<?> initialize(byte[] bytes) throws ClassNotFoundException {
            return Class.forName(define(bytes).getName(), true, this);
        }
    }

    private static final MethodTypeDesc STEP = MethodTypeDesc.of(CD_int, CD_int);

    private Classes() {}

    /** A class with the static methods {@code int step0(int)} and so on, each of which has this many branches. */
    static byte[] build(String name, int methods, int branches) {
        return ClassFile.of().build(ClassDesc.of(name), type -> {
            type.withFlags(ACC_PUBLIC);
            for (int index = 0; index < methods; index++) {
                type.withMethodBody("step" + index, STEP, ACC_PUBLIC | ACC_STATIC, code -> {
                    for (int branch = 0; branch < branches; branch++) {
                        code.iload(0).iconst_4().iand().ifThen(then -> then.iinc(0, 7));
                    }
                    code.iload(0).ireturn();
                });
            }
        });
    }

    /** Small classes named {@code C0} and so on. */
    static List<byte[]> many(int count) {
        return IntStream.range(0, count).mapToObj(index -> build("C" + index, 4, 5)).toList();
    }

    static Path jar(String file, Map<String, byte[]> classes) throws IOException {
        Path path = Path.of(file);
        try (var out = new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(path)))) {
            for (var entry : classes.entrySet()) {
                out.putNextEntry(new JarEntry(entry.getKey() + ".class"));
                out.write(entry.getValue());
            }
        }
        return path;
    }
}
