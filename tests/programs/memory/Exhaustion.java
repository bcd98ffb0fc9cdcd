// flags: -XX:MaxMetaspaceSize=48m -Xlog:disable
import module java.base;

/** Class metadata and native threads run out, and the program goes on. */
public class Exhaustion {
    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Bulky"), builder -> {
            for (int i = 0; i < 200; i++) builder.withMethod("method" + i, ConstantDescs.MTD_void, ClassFile.ACC_NATIVE, _ -> {});
        });
        List<Class<?>> kept = new ArrayList<>();
        try {
            while (true) kept.add(new Loader().define(bytes));
        } catch (OutOfMemoryError e) {
            kept.clear();
            Show.line("metadata", e.getMessage());
        }
        for (int i = 0; i < 1000; i++) kept.add(new Loader().define(bytes));
        Show.line("defined afterwards", kept.size());

        Thread greedy = new Thread(null, () -> {}, "greedy", 1L << 60);
        Show.message("native thread", greedy::start);
        Show.line("its state", greedy.getState());
        Show.start(() -> Show.line("another", "runs")).join();
    }
}
