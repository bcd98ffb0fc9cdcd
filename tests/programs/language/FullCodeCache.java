// flags: -XX:ReservedCodeCacheSize=3m -XX:Tier3InvocationThreshold=0
import java.lang.classfile.ClassFile;
import java.lang.reflect.Method;
import module java.base;

/** Once the code cache is full, methods stay interpreted, and method handles of new shapes still link. */
public class FullCodeCache {
    static byte[] bulky(String name) {
        return ClassFile.of().build(ClassDesc.of(name), type -> type.withFlags(ClassFile.ACC_PUBLIC).withMethodBody(
                "sum", MethodTypeDesc.ofDescriptor("([I)I"), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> {
                    code.iconst_0();
                    for (int i = 0; i < 5000; i++) code.aload(0).iconst_0().iaload().iadd();
                    code.ireturn();
                }));
    }

    static long odd(double a, long b, float c, Object d, double e) { return (long) (a + b + c + e); }

    public static void main(String[] args) throws Throwable {
        long total = 0;
        for (int i = 0; i < 12; i++) {
            Method sum = MethodHandles.lookup().defineClass(bulky("Bulky" + i)).getMethod("sum", int[].class);
            for (int call = 0; call < 3; call++) total += (int) sum.invoke(null, new int[] {i});
        }
        Show.line("total", total);
        MethodType shape = MethodType.methodType(long.class, double.class, long.class, float.class, Object.class, double.class);
        Show.line("new shape", (long) MethodHandles.lookup().findStatic(FullCodeCache.class, "odd", shape).invokeExact(1.0, 2L, 3f, (Object) "", 4.0));
    }
}
