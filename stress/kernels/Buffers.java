// run: | -Xmx1g |
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.List;

/** Heap and direct ByteBuffers, and VarHandles on fields, arrays and byte-array views. */
public class Buffers {
    static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    static final VarHandle INTS = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle SEQUENCE;

    static {
        try {
            SEQUENCE = MethodHandles.lookup().findVarHandle(Buffers.class, "sequence", long.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    long sequence;

    static long messages(ByteBuffer buffer, int seed) {
        buffer.clear();
        for (int i = seed; buffer.remaining() >= 23; i++) {
            buffer.put((byte) i).putShort((short) (i * 3)).putInt(i * 5).putLong(i * 7L).putDouble(i * 0.5);
        }
        buffer.flip();
        long sum = 0;
        while (buffer.hasRemaining()) {
            sum += buffer.get() + buffer.getShort() + buffer.getInt() + buffer.getLong() + (long) buffer.getDouble();
        }
        IntBuffer view = buffer.rewind().asIntBuffer();
        for (int i = 0; i < view.limit(); i++) sum += view.get(i);
        return sum;
    }

    static long views(byte[] bytes) {
        long hash = 1;
        for (int at = 0; at + 8 <= bytes.length; at += 8) {
            hash = Long.rotateLeft(hash ^ (long) LONGS.get(bytes, at), 23) * 0x9e3779b97f4a7c15L;
            LONGS.set(bytes, at, hash);
        }
        return hash;
    }

    long ordered(int[] slots) {
        long sum = 0;
        for (int i = 0; i < slots.length; i++) {
            int old = (int) INTS.getAcquire(slots, i);
            if (INTS.compareAndSet(slots, i, old, old + i)) {
                SEQUENCE.setRelease(this, (long) SEQUENCE.getOpaque(this) + old);
            }
            sum += (long) SEQUENCE.getVolatile(this);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        ByteBuffer heap = ByteBuffer.allocate(1 << 16);
        ByteBuffer direct = ByteBuffer.allocateDirect(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
        Rounds.run(args, 30, () -> {
            Buffers owner = new Buffers();
            byte[] bytes = new byte[1 << 16];
            int[] slots = new int[8_192];
            long a = 0, b = 0, c = 0;
            for (int i = 0; i < 300; i++) {
                a += messages(heap, i) + messages(direct, i);
                b += views(bytes);
                c += owner.ordered(slots);
            }
            return List.of(a, b, c);
        });
    }
}
