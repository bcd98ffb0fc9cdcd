// flags: -ea -da:SystemServices$Quiet -da:sample... -ea:sample.checked... -Dtext=größe世 -Dempty
import static java.lang.classfile.ClassFile.*;

import module java.base;

/** Small things that System, Runtime, Thread, Object and Class ask of the VM. */
public class SystemServices {
    static class Quiet {}

    static class Copyable extends WeakReference<Object> implements Cloneable {
        Copyable() { super(null); }

        @Override public Object clone() throws CloneNotSupportedException { return super.clone(); }
    }

    public static void main(String[] args) throws Throwable {
        system();
        assertions();
        threads();
        classes();
    }

    static void system() {
        Show.line("properties", Show.all(System.getProperty("text"), System.getProperty("empty"),
                System.getProperty("java.vm.name").contains("OpenJDK 64-Bit Server VM"), System.getProperty("java.vm.specification.version")));
        long before = System.currentTimeMillis();
        Instant now = Instant.now();
        Show.line("clocks agree", Math.abs(now.toEpochMilli() - before) < 600_000);
        Runtime runtime = Runtime.getRuntime();
        Show.line("memory", runtime.freeMemory() >= 0 && runtime.totalMemory() <= runtime.maxMemory());
        Show.line("hash of null", System.identityHashCode(null));
        Show.message("clone", () -> new SystemServices().clone());
        Show.message("clone of a reference", () -> new Copyable().clone());
        Show.line("boot packages", Show.all(Object.class.getPackage(), Stream.of(Package.getPackages()).anyMatch(it -> it.getName().equals("java.util"))));
    }

    static void assertions() throws Exception {
        Show.line("assertions", Stream.of(SystemServices.class, Quiet.class, String.class, int.class, Quiet[].class)
                .map(Class::desiredAssertionStatus).toArray());
        List<String> names = List.of("sample.A", "sample.checked.inner.A", "other.A");
        Show.Loader loader = new Show.Loader();
        names.forEach(name -> loader.add(name, _ -> {}));
        // Until a loader is told anything, the VM answers. Then the library does, from the VM's list of directives.
        for (int round = 0; round < 2; round++) {
            for (String name : names) Show.line(name, loader.loadClass(name).desiredAssertionStatus());
            loader.setClassAssertionStatus("other.A", false);
        }
    }

    static void threads() throws Exception {
        Object lock = new Object();
        Show.message("wait without the lock", () -> lock.wait(1));
        Show.message("notify without the lock", lock::notifyAll);
        Show.message("negative wait", () -> { synchronized (lock) { lock.wait(-1); } });
        Show.message("negative sleep", () -> Thread.sleep(-1));
        Show.action("lock of null", () -> Thread.holdsLock(null));
        Thread.currentThread().interrupt();
        Show.message("interrupted sleep", () -> Thread.sleep(0));
        Thread.currentThread().interrupt();
        Show.message("interrupted wait", () -> { synchronized (lock) { lock.wait(); } });
        Thread named = Show.start(() -> {
            Thread.currentThread().setName("a name that is too long for the kernel");
            Thread.currentThread().setPriority(Thread.MAX_PRIORITY);
            Show.line("kernel's name", Files.readString(Path.of("/proc/thread-self/comm")).strip());
        });
        named.join();
        Show.line("priority", named.getPriority());
        Show.message("second start", named::start);
    }

    static void classes() throws Exception {
        for (Class<?> type : List.of(int.class, void.class, int[].class, Quiet[][].class, Runnable.class, Runnable[].class)) {
            Show.line(type.getName(), Show.all(type.getSuperclass(), type.getInterfaces(), type.accessFlags(), type.getNestHost(),
                    type.getNestMembers(), type.getDeclaringClass(), type.getEnclosingMethod(), type.getDeclaredClasses(),
                    type.getDeclaredFields(), type.getDeclaredMethods(), type.getDeclaredConstructors(), type.getAnnotations(),
                    type.getPermittedSubclasses(), type.getRecordComponents(), type.isHidden(), type.getGenericSuperclass(),
                    Object.class.isAssignableFrom(type), type.isAssignableFrom(type), type.isInstance(new Quiet[0][])));
        }
        ClassDesc absent = ClassDesc.of("Absent"), member = ClassDesc.of("Member"), stranger = ClassDesc.of("Stranger");
        Show.Loader loader = new Show.Loader()
                .add("Host", builder -> builder.with(NestMembersAttribute.ofSymbols(absent, member, stranger))
                        .with(PermittedSubclassesAttribute.ofSymbols(absent, member))
                        .withField("field", absent, ACC_STATIC)
                        .withMethod("run", Show.Loader.sig("(I)V"), ACC_NATIVE, method -> method.with(
                                MethodParametersAttribute.of(MethodParameterInfo.ofParameter(Optional.of("a;b"), 0)))))
                .add("Member", builder -> builder.with(NestHostAttribute.of(ClassDesc.of("Host")))
                        .with(InnerClassesAttribute.of(InnerClassInfo.of(member, Optional.of(stranger), Optional.of("Member"), 0))))
                .add("Stranger", builder -> builder.with(NestHostAttribute.of(absent)));
        Class<?> host = loader.loadClass("Host");
        Show.line("broken nest", Show.all(host.getNestMembers(), loader.loadClass("Stranger").getNestHost()));
        Show.line("broken seal", host.getPermittedSubclasses());
        Show.message("broken field", host::getDeclaredFields);
        Show.message("broken parameter", () -> host.getDeclaredMethods()[0].getParameters());
        Show.message("broken member", () -> loader.loadClass("Member").getDeclaringClass());
    }
}
