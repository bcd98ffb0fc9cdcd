// flags: --enable-native-access=ALL-UNNAMED
import module java.base;
import static java.lang.foreign.ValueLayout.*;

/** Structures in registers and in memory, and arguments on the stack, going down to C and up again. */
@SuppressWarnings("restricted")
public class ForeignShapes {
    static final Linker LINKER = Linker.nativeLinker();

    static MethodHandle function(String name, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), descriptor);
    }

    static float many(Object[] arguments) {
        Show.line("arguments of an upcall", arguments);
        return 2.5f;
    }

    static void structure(String name, MemoryLayout layout, Arena arena) throws Throwable {
        MemorySegment value = arena.allocate(layout);
        for (int i = 0; i < layout.byteSize() / 4; i++) value.setAtIndex(JAVA_FLOAT, i, i + 1);
        MemorySegment identity = LINKER.upcallStub(MethodHandles.identity(MemorySegment.class), FunctionDescriptor.of(layout, layout), arena);
        MethodHandle through = function("through_" + name, FunctionDescriptor.of(layout, ADDRESS, layout));
        Show.hot(name, 3000, () -> ((MemorySegment) through.invoke(arena, identity, value)).toArray(JAVA_INT));
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("ForeignShapes");
        try (Arena arena = Arena.ofConfined()) {
            structure("doubles", MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE), arena);
            structure("mixed", MemoryLayout.structLayout(JAVA_INT, JAVA_FLOAT, JAVA_DOUBLE), arena);
            structure("large", MemoryLayout.structLayout(MemoryLayout.sequenceLayout(5, JAVA_LONG)), arena);
            FunctionDescriptor many = FunctionDescriptor.of(JAVA_FLOAT, JAVA_BYTE, JAVA_SHORT, JAVA_INT, JAVA_LONG, JAVA_BOOLEAN, JAVA_LONG,
                    JAVA_LONG, JAVA_INT, JAVA_FLOAT, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE,
                    JAVA_DOUBLE, JAVA_FLOAT);
            MethodHandle target = MethodHandles.lookup().findStatic(ForeignShapes.class, "many", MethodType.methodType(float.class, Object[].class));
            MemorySegment stub = LINKER.upcallStub(target.asCollector(Object[].class, 17).asType(many.toMethodType()), many, arena);
            Show.line("its result", function("many", FunctionDescriptor.of(JAVA_FLOAT, ADDRESS)).invoke(stub));
            Show.line("narrow result", (byte) function("narrow", FunctionDescriptor.of(JAVA_BYTE, JAVA_INT)).invokeExact(0x1280) + 0);
        }
    }
}
