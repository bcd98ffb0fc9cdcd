// run: | -Xmx1g |

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * A build server's work: javac compiles the JDK's own HTTP server, taken from {@code src.zip}, to class files in
 * memory.
 */
public class Javac {
    private static final String MODULE = "jdk.httpserver";

    record Build(int sources, int classes, long bytes, long crc) {}

    public static void main(String[] args) throws Exception {
        List<Path> sources = unpack();
        Rounds.run(args, 15, () -> compile(sources));
    }

    private static List<Path> unpack() throws IOException {
        List<Path> sources = new ArrayList<>();
        try (FileSystem zip = FileSystems.newFileSystem(Path.of(System.getProperty("java.home"), "lib", "src.zip"));
                Stream<Path> walk = Files.walk(zip.getPath(MODULE))) {
            for (Path entry : walk.filter(Files::isRegularFile).filter(path -> !path.endsWith("module-info.java"))
                    .sorted().toList()) {
                Path copy = Path.of(entry.toString());
                Files.createDirectories(copy.getParent());
                sources.add(Files.copy(entry, copy, StandardCopyOption.REPLACE_EXISTING));
            }
        }
        return sources;
    }

    private static Build compile(List<Path> sources) throws IOException {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        Map<String, ByteArrayOutputStream> classes = new TreeMap<>();
        try (StandardJavaFileManager files = javac.getStandardFileManager(null, Locale.ROOT, StandardCharsets.UTF_8)) {
            List<String> options =
                    List.of("--patch-module", MODULE + "=" + MODULE, "-g", "-proc:none", "-implicit:none", "-nowarn");
            if (!javac.getTask(null, inMemory(files, classes), null, options, null,
                    files.getJavaFileObjectsFromPaths(sources)).call()) {
                throw new AssertionError("compilation failed");
            }
        }
        CRC32 crc = new CRC32();
        classes.values().forEach(bytes -> crc.update(bytes.toByteArray()));
        long bytes = classes.values().stream().mapToLong(ByteArrayOutputStream::size).sum();
        return new Build(sources.size(), classes.size(), bytes, crc.getValue());
    }

    private static JavaFileManager inMemory(JavaFileManager files, Map<String, ByteArrayOutputStream> classes) {
        return new ForwardingJavaFileManager<>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind,
                    FileObject sibling) {
                return new SimpleJavaFileObject(URI.create("memory:///" + name + kind.extension), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        return classes.computeIfAbsent(name, _ -> new ByteArrayOutputStream());
                    }
                };
            }
        };
    }
}
