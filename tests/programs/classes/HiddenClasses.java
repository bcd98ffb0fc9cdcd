import module java.base;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Proxy;

/** Hidden classes, class data, lambdas and dynamic proxies. */
public class HiddenClasses {
    static final ClassDesc SELF = ClassDesc.of("Ghost"), HOST = ClassDesc.of("HiddenClasses");
    private static String secret = "secret";
    static int initialized;

    /** Has one method of each sort that a proxy treats differently. */
    public interface Service {
        long add(byte a, long b, double c);
        void fail(Throwable thrown) throws IOException;
        int broken();
        default String greet() { return "hello " + add((byte) 1, 2, 3); }
    }

    static Throwable trace() { return new Throwable(); }

    static byte[] ghost() {
        int flags = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
        MethodTypeDesc result = Show.Loader.sig("()Ljava/lang/Object;");
        return ClassFile.of().build(SELF, c -> Show.Loader.extend(c, "java.lang.Object")
                .withField("fixed", ConstantDescs.CD_int, ClassFile.ACC_PUBLIC | ClassFile.ACC_FINAL)
                .withMethodBody("<clinit>", Show.Loader.sig("()V"), flags, code -> code.getstatic(HOST, "initialized", ConstantDescs.CD_int)
                        .iconst_1().iadd().putstatic(HOST, "initialized", ConstantDescs.CD_int).return_())
                .withMethodBody("secret", result, flags, code -> code.getstatic(HOST, "secret", ConstantDescs.CD_String).areturn())
                .withMethodBody("self", result, flags, code -> code.ldc(SELF).areturn())
                .withMethodBody("trace", result, flags,
                        code -> code.invokestatic(HOST, "trace", Show.Loader.sig("()Ljava/lang/Throwable;")).areturn())
                .withMethodBody("data", result, flags, code -> code.ldc(DynamicConstantDesc.ofNamed(ConstantDescs.BSM_CLASS_DATA, "_",
                        ConstantDescs.CD_Object)).areturn()));
    }

    static Object call(Lookup lookup, String name) throws Throwable {
        return lookup.findStatic(lookup.lookupClass(), name, MethodType.methodType(Object.class)).invoke();
    }

    static void hidden() throws Throwable {
        Lookup own = MethodHandles.lookup(), lazy = own.defineHiddenClass(ghost(), false);
        Show.line("initialized lazily", initialized);
        Lookup mate = own.defineHiddenClassWithClassData(ghost(), List.of(1, 2), true, Lookup.ClassOption.NESTMATE);
        Show.line("initialized eagerly", initialized);
        Class<?> type = mate.lookupClass();
        Show.line("names", Show.all(type.isHidden(), type.getName().startsWith("Ghost/"), type.getCanonicalName(), type.describeConstable(),
                type.descriptorString().startsWith("LGhost."), type.arrayType().getName().equals("[L" + type.getName() + ";"),
                type.getName().equals(lazy.lookupClass().getName())));
        Show.value("by its name", () -> Class.forName(type.getName()));
        Show.value("by its file's name", () -> Class.forName("Ghost"));
        Show.line("nests", Show.all(type.getNestHost(), lazy.lookupClass().getNestHost() == lazy.lookupClass(),
                List.of(HiddenClasses.class.getNestMembers()).contains(type)));
        Show.value("nestmate reads", () -> call(mate, "secret"));
        Show.value("stranger reads", () -> call(lazy, "secret"));
        Show.value("refers to itself", () -> call(mate, "self") == type);
        Show.value("class data", () -> Show.all(call(mate, "data"), call(lazy, "data")));
        Show.value("absent from traces", () -> ((Throwable) call(mate, "trace")).getStackTrace()[1].getMethodName());
        Field fixed = type.getField("fixed");
        fixed.setAccessible(true);
        Show.action("final fields are final", () -> fixed.setInt(type.getConstructor().newInstance(), 1));
        Show.value("other package", () -> own.defineHiddenClass(ClassFile.of().build(ClassDesc.of("x.Y"), c -> {}), true));
        Show.value("ordinary definition", () -> own.defineClass(ghost()) == Class.forName("Ghost"));
    }

    static void lambdas() throws Exception {
        long wide = 1L << 40;
        double real = 0.5;
        Supplier<String> capturing = (Supplier<String> & Serializable & RandomAccess) () -> wide + secret + real;
        Show.line("lambda class", Show.all(capturing.getClass().isHidden(), capturing.getClass().isSynthetic(), capturing instanceof RandomAccess));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(capturing);
        }
        Show.value("serialized", () -> ((Supplier<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()).get());
        Function<Integer, Object> widening = Long::toBinaryString, array = int[][]::new;
        Show.hot("adapting references", () -> Show.all(widening.apply(5), array.apply(1)));
    }

    static void proxies() {
        InvocationHandler handler = (proxy, method, arguments) -> switch (method.getName()) {
            case "add" -> (byte) arguments[0] + (long) arguments[1] + (long) (double) arguments[2];
            case "fail" -> throw (Throwable) arguments[0];
            case "greet" -> InvocationHandler.invokeDefault(proxy, method, arguments);
            case "toString" -> method.getDeclaringClass().getName();
            default -> null;
        };
        Service service = (Service) Proxy.newProxyInstance(Show.class.getClassLoader(), new Class<?>[] {Service.class, Runnable.class}, handler);
        Show.hot("proxy", () -> Show.all(service.add((byte) -1, 1L << 40, 2.5), service.toString()));
        Show.value("default method", service::greet);
        Show.action("declared exception", () -> service.fail(new EOFException()));
        Show.action("undeclared exception", () -> service.fail(new TimeoutException()));
        Show.value("null for an int", service::broken);
        Show.line("proxy module", Show.all(service.getClass().getModule().isNamed(), service.getClass().getModule().getLayer()));
        Show.value("handle as an interface", () -> MethodHandleProxies.asInterfaceInstance(IntSupplier.class,
                MethodHandles.constant(int.class, 9)).getAsInt());
    }

    public static void main(String[] args) throws Throwable {
        hidden();
        lambdas();
        proxies();
    }
}
