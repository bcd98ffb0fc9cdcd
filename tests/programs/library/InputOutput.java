import module java.base;
import static java.nio.file.StandardOpenOption.*;

/** Files, mappings, direct buffers, loopback sockets, compression and child processes, all through the JDK's native libraries. */
@SuppressWarnings("try")
public class InputOutput {
    static final byte[] DATA = new byte[300_000];

    static long checksum(byte[] bytes) {
        CRC32 crc = new CRC32();
        crc.update(bytes);
        return crc.getValue();
    }

    static void files() throws Exception {
        Path file = Files.write(Files.createDirectories(Path.of("d\u00e9j\u00e0")).resolve("\u4e16.bin"), DATA);
        try (InputStream in = new FileInputStream(file.toFile()); Stream<Path> tree = Files.walk(file.getParent())) {
            Show.line("file", Show.all(in.available(), checksum(in.readAllBytes()), tree.map(Path::toString).toList()));
        }
        Show.message("missing stream", () -> new FileInputStream("missing").close());
        Show.message("missing path", () -> Files.size(Path.of("missing")));
        Show.message("not empty", () -> Files.delete(file.getParent()));
        try (FileChannel channel = FileChannel.open(file, READ, WRITE)) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 4099, 8192);
            mapped.putLong(1, 0x0102030405060708L);
            mapped.force();
            ByteBuffer read = ByteBuffer.allocate(8);
            channel.read(read, 4100);
            Show.line("written through a mapping", read.array());
            Show.action("read-only mapping", () -> channel.map(FileChannel.MapMode.READ_ONLY, 0, 8).put((byte) 1));
            try (FileLock lock = channel.lock()) {
                Show.value("overlapping lock", channel::tryLock);
            }
            Thread.currentThread().interrupt();
            Show.value("interrupt closes a channel", channel::size);
            Show.line("the mapping outlives it", Show.all(Thread.interrupted(), channel.isOpen(), mapped.get(8)));
        }
    }

    static Object directBuffer() {
        ByteBuffer direct = ByteBuffer.allocateDirect(64);
        direct.position(1).slice().order(ByteOrder.BIG_ENDIAN).asIntBuffer().put(new int[] {1, -2, 3, -4, 5, -6, 7, -8});
        long[] longs = new long[4];
        direct.order(ByteOrder.LITTLE_ENDIAN).asLongBuffer().get(longs);
        return Show.all(longs, direct.getChar(7) + 0, direct.getDouble(40), direct.mismatch(ByteBuffer.allocate(63)));
    }

    static Object compression() throws Exception {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            for (int i = 0; i < DATA.length; i += 100) out.write(DATA, i, 100);
        }
        byte[] unpacked = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes();
        return Show.all(checksum(unpacked), HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(unpacked), 0, 8));
    }

    static void sockets() throws Exception {
        InetAddress loopback = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
        try (ServerSocket server = new ServerSocket(0, 1, loopback); Socket client = new Socket(loopback, server.getLocalPort());
                Socket accepted = server.accept()) {
            accepted.setSoTimeout(20);
            Show.value("read timeout", () -> accepted.getInputStream().read());
            accepted.setSoTimeout(0);
            Show.start(() -> { client.getOutputStream().write(DATA); client.shutdownOutput(); });
            Show.line("over TCP", checksum(accepted.getInputStream().readAllBytes()));
            Thread blocked = Show.start(() -> Show.value("closed during a read", () -> client.getInputStream().read()));
            Thread.sleep(100);
            System.gc();
            client.close();
            blocked.join();
        }
        Pipe pipe = Pipe.open();
        try (Selector selector = Selector.open()) {
            pipe.source().configureBlocking(false).register(selector, SelectionKey.OP_READ);
            Show.line("woken selector", selector.wakeup().select());
            pipe.sink().write(ByteBuffer.allocate(1));
            Show.line("ready selector", selector.select());
        }
        pipe.source().close();
        Show.value("a broken pipe is not fatal", () -> pipe.sink().write(ByteBuffer.allocate(1)));
    }

    static void processes() throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "read word; echo $word $GREETING; exit 3");
        builder.environment().put("GREETING", "there");
        Process shell = builder.start();
        try (Writer in = shell.outputWriter()) {
            in.write("hello\n");
        }
        Show.line("child", Show.all(shell.inputReader().readLine(), shell.waitFor()));
        Process sleeper = new ProcessBuilder("sleep", "60").start();
        sleeper.destroy();
        Show.line("terminated child", sleeper.onExit().get().exitValue());
        Show.value("no such program", () -> new ProcessBuilder("./missing").start());
    }

    public static void main(String[] args) throws Throwable {
        for (int i = 0; i < DATA.length; i++) DATA[i] = (byte) (i * i >> 7);
        files();
        Show.hot("direct buffer", 3000, InputOutput::directBuffer);
        Show.whileCollecting(() -> Show.hot("compression", 3, InputOutput::compression));
        sockets();
        processes();
    }
}
