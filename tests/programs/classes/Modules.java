import module java.base;
import java.lang.module.Configuration;

/** Readability and exports are enforced at link time, in the boot layer and in layers made at run time. */
public class Modules {
    static final int STATIC = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    static final MethodTypeDesc RESULT = Show.Loader.sig("()Ljava/lang/Object;");

    static byte[] returning(String name, Consumer<CodeBuilder> body) {
        return ClassFile.of().build(ClassDesc.of(name), c -> c.withMethodBody("run", RESULT, STATIC, body.andThen(CodeBuilder::areturn)));
    }

    static void write(String module, String name, byte[] bytes) throws IOException {
        Path file = Path.of("modules", module, name.replace('.', '/') + ".class");
        Files.createDirectories(file.getParent());
        Files.write(file, bytes);
    }

    static void module(String name, Consumer<ModuleAttribute.ModuleAttributeBuilder> details) throws IOException {
        write(name, "module-info", ClassFile.of().buildModule(ModuleAttribute.of(ModuleDesc.of(name),
                module -> details.accept(module.requires(ModuleDesc.of("java.base"), ClassFile.ACC_MANDATED, null)))));
    }

    static void client(String name, String target) throws IOException {
        write("app", "app." + name, returning("app." + name, code -> code.invokestatic(ClassDesc.of(target), "run", RESULT)));
    }

    static Object run(ModuleLayer layer, String name) throws Throwable {
        return MethodHandles.publicLookup().findStatic(layer.findLoader("app").loadClass("app." + name), "run",
                MethodType.methodType(Object.class)).invoke();
    }

    public static void main(String[] args) throws Throwable {
        Module base = Object.class.getModule(), own = Modules.class.getModule();
        Show.line("boot", Show.all(base, int[].class.getModule(), void.class.getModule(), own.isNamed(), own.canRead(base), base.canRead(own),
                base.isExported("java.lang"), base.isOpen("java.lang"), base.isExported("jdk.internal.misc", own)));
        Show.value("concealed package", new Show.Loader().add("Peek", returning("Peek", code -> code.ldc(ClassDesc.of("jdk.internal.misc.VM"))))
                .bind("Peek", "run"));
        Show.line("packages", Show.all(String.class.getPackage(), Stream.of(Package.getPackages()).anyMatch(p -> p.getName().equals("java.util"))));
        Show.line("class from the image", Object.class.getResource("Object.class"));
        Show.line("services", ServiceLoader.load(FileSystemProvider.class).stream().map(p -> p.type().getModule().getName()).sorted().toList());

        module("lib", m -> m.moduleVersion("1.2").exports(PackageDesc.of("lib.api"), 0).exports(PackageDesc.of("lib.friend"), 0, ModuleDesc.of("app"))
                .exports(PackageDesc.of("lib.others"), 0, ModuleDesc.of("extra")));
        module("extra", m -> m.exports(PackageDesc.of("extra"), 0));
        module("app", m -> m.requires(ModuleDesc.of("lib"), 0, null).exports(PackageDesc.of("app"), 0));
        List<String> targets = List.of("lib.api.T", "lib.friend.T", "lib.others.T", "lib.inner.T", "extra.T");
        for (int i = 0; i < targets.size(); i++) {
            String target = targets.get(i);
            write(target.substring(0, target.indexOf('.')), target, returning(target, code -> code.ldc(target)));
            client("Before" + i, target);
            client("After" + i, target);
        }
        write("lib", "lib.api.Fails", returning("lib.api.Fails", code -> code.aconst_null().athrow()));
        client("Fails", "lib.api.Fails");
        Configuration configuration = ModuleLayer.boot().configuration()
                .resolve(ModuleFinder.of(Path.of("modules")), ModuleFinder.of(), Set.of("app", "extra"));
        ModuleLayer.Controller controller = ModuleLayer.defineModulesWithOneLoader(configuration, List.of(ModuleLayer.boot()), null);
        ModuleLayer layer = controller.layer();
        Module app = layer.findModule("app").orElseThrow(), lib = layer.findModule("lib").orElseThrow();
        for (int i = 0; i < targets.size(); i++) {
            String name = "Before" + i;
            Show.value("before " + targets.get(i), () -> run(layer, name));
        }
        Class<?> inner = Class.forName(lib, "lib.inner.T");
        Show.value("reflection before", () -> inner.getMethod("run").invoke(null));
        controller.addExports(lib, "lib.inner", app).addOpens(lib, "lib.inner", own).addReads(app, layer.findModule("extra").orElseThrow());
        for (int i = 2; i < targets.size(); i++) {
            String fresh = "After" + i, failed = "Before" + i;
            Show.line("after " + targets.get(i), Show.all(Show.outcome(() -> run(layer, fresh)), Show.outcome(() -> run(layer, failed))));
        }
        Show.value("reflection after", () -> inner.getMethod("run").invoke(null));
        Show.line("membership", Show.all(inner.getModule(), inner.arrayType().getModule(), inner.getModule().getLayer() == layer));
        try {
            run(layer, "Fails");
        } catch (NullPointerException e) {
            Show.line("frames", Arrays.copyOf(e.getStackTrace(), 2));
        }
        ModuleLayer second = ModuleLayer.boot().defineModulesWithManyLoaders(configuration, null);
        Show.line("second layer", Show.all(run(second, "After1"), Show.outcome(() -> run(second, "After3")),
                second.findLoader("lib") == second.findLoader("app")));
        Show.value("same modules twice in a loader", () -> ModuleLayer.boot().defineModules(configuration, name -> app.getClassLoader()));
    }
}
