import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import module java.base;

/** Direct buffers, files and sockets. */
final class Transfers {
    private static final Path FILE = Path.of("data");

    static final List<Feature> FEATURES = List.of(
            Feature.calls("allocate a direct buffer", 2_000, _ -> ByteBuffer.allocateDirect(256).capacity()),
            Feature.calls("open and close an arena", 20_000, _ -> useArena(Arena.ofConfined())),
            Feature.calls("close a shared arena", 100, _ -> useArena(Arena.ofShared())),
            new Feature("copy to a direct buffer", "call", 50_000, count -> {
                ByteBuffer buffer = ByteBuffer.allocateDirect(256);
                byte[] bytes = new byte[256];
                return Feature.repeat(count, _ -> buffer.clear().put(bytes).position());
            }),
            new Feature("read a small file", "call", 500, count -> {
                Files.write(FILE, new byte[1000]);
                return Feature.repeat(count, _ -> Files.readAllBytes(FILE).length);
            }),
            new Feature("read a stream of a file", "KiB", 2_000, Transfers::readStream),
            new Feature("write and read a channel", "call", 1_000, Transfers::useChannel),
            new Feature("read a mapped file", "KiB", 2_000, Transfers::readMapped),
            new Feature("send over a socket", "call", 300, Transfers::send));

    private static long useArena(Arena arena) {
        try (arena) {
            return arena.allocate(64).address();
        }
    }

    private static Feature.Work readStream(int kibibytes) throws IOException {
        Files.write(FILE, new byte[kibibytes << 10]);
        byte[] bytes = new byte[1 << 10];
        return () -> {
            try (InputStream in = new FileInputStream(FILE.toFile())) {
                return Feature.repeat(kibibytes, _ -> in.read(bytes)).run();
            }
        };
    }

    private static Feature.Work useChannel(int count) {
        ByteBuffer buffer = ByteBuffer.allocate(512);
        return () -> {
            try (FileChannel channel = FileChannel.open(FILE, CREATE, READ, WRITE)) {
                return Feature.repeat(count, _ -> channel.write(buffer.clear(), 0) + channel.read(buffer.clear(), 0))
                        .run();
            }
        };
    }

    private static Feature.Work readMapped(int kibibytes) throws IOException {
        Files.write(FILE, new byte[kibibytes << 10]);
        return () -> {
            try (FileChannel channel = FileChannel.open(FILE); Arena arena = Arena.ofConfined()) {
                ByteBuffer buffer = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena).asByteBuffer();
                return Feature.repeat(buffer.limit() / 8, index -> buffer.getLong(8 * index)).run();
            }
        };
    }

    private static Feature.Work send(int count) {
        byte[] message = new byte[64];
        return () -> {
            try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                    var near = new Socket(server.getInetAddress(), server.getLocalPort());
                    var far = server.accept()) {
                near.setTcpNoDelay(true);
                return Feature.repeat(count, _ -> {
                    near.getOutputStream().write(message);
                    return far.getInputStream().readNBytes(message, 0, message.length);
                }).run();
            }
        };
    }
}
