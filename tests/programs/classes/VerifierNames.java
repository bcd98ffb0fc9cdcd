import module java.base;
import static java.lang.constant.ConstantDescs.*;

/** Both verifiers tell a hidden class from the class that has its name, and version 50 gets a second opinion. */
public class VerifierNames {
    static final ClassDesc NAMESAKE = ClassDesc.of("VerifierNames");
    static final ClassFile WRITER = ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS);

    static void define(String label, int version, MethodTypeDesc type, Consumer<CodeBuilder> body) throws Exception {
        byte[] bytes = WRITER.build(NAMESAKE, builder -> builder.withVersion(version, 0)
                .withField("field", CD_int, 0).withMethodBody("method", type, 0, body));
        try {
            MethodHandles.lookup().defineHiddenClass(bytes, true);
            System.out.println(label + " " + version + ": ok");
        } catch (VerifyError error) {
            System.out.println(label + " " + version + ": " + (error.getMessage().startsWith("(class:") ? "inference" : "checking") + " refuses");
        }
    }

    public static void main(String[] args) throws Exception {
        MethodTypeDesc reader = MethodTypeDesc.of(CD_int, NAMESAKE);
        for (int version : new int[] {49, 50, 69}) {
            define("own field", version, reader, code -> code.aload(0).getfield(NAMESAKE, "field", CD_int).ireturn());
            define("own field of the namesake", version, reader, code -> code.aload(1).getfield(NAMESAKE, "field", CD_int).ireturn());
            define("itself as the namesake", version, MethodTypeDesc.of(NAMESAKE), code -> code.aload(0).areturn());
            define("no stack map", version, MTD_void, code -> code.aload(0).ifThen(Opcode.IFNULL, CodeBuilder::nop).return_());
        }
    }
}
