import java.lang.classfile.*;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.constant.ConstantDesc;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/** An agent that only hands its {@link Instrumentation} over, and the means to change classes with it. */
public class Agent {
    static volatile Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        System.out.println("premain " + options);
        instrumentation = given;
    }

    public static void agentmain(String options, Instrumentation given) {
        System.out.println("agentmain " + options);
        instrumentation = given;
    }

    /** Waits for a tool until the input ends. */
    public static void main(String[] arguments) throws Exception {
        System.out.println("waiting");
        System.in.read();
    }

    static byte[] apply(byte[] bytes, ClassTransform transform) {
        return ClassFile.of().transformClass(ClassFile.of().parse(bytes), transform);
    }

    static ClassTransform replacing(ConstantDesc from, ConstantDesc to) {
        return ClassTransform.transformingMethodBodies((code, element) -> {
            if (element instanceof ConstantInstruction it && it.constantValue().equals(from)) code.loadConstant(to);
            else code.with(element);
        });
    }

    static ClassFileTransformer add(String name, boolean canRetransform, ClassTransform transform) {
        var transformer = new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String seen, Class<?> old, ProtectionDomain domain,
                    byte[] bytes) {
                return name.equals(seen) ? apply(bytes, transform) : null;
            }
        };
        instrumentation.addTransformer(transformer, canRetransform);
        return transformer;
    }

    /** Retransforms a class, starting from the bytes that it was loaded with. */
    static void retransform(Class<?> subject, ClassTransform transform) throws Exception {
        var transformer = add(subject.getName().replace('.', '/'), true, transform);
        instrumentation.retransformClasses(subject);
        instrumentation.removeTransformer(transformer);
    }
}
