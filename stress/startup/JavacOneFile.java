// run: | -Xmx256m |

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.spi.ToolProvider;

/** A large program that runs briefly: javac compiles one small file. */
public class JavacOneFile {
    private static final String SOURCE = """
            import java.util.*;
            import java.util.stream.*;

            public class Words {
                public static void main(String[] args) {
                    Map<Integer, List<String>> byLength =
                            Arrays.stream(args).collect(Collectors.groupingBy(String::length));
                    byLength.forEach((length, words) -> System.out.println(length + ": " + words));
                }
            }
            """;

    public static void main(String[] args) throws IOException {
        Files.writeString(Path.of("Words.java"), SOURCE);
        int status = ToolProvider.findFirst("javac").orElseThrow()
                .run(System.out, System.out, "-cp", ".", "Words.java");
        byte[] compiled = Files.readAllBytes(Path.of("Words.class"));
        System.out.println("status " + status + ", " + compiled.length + " bytes, hash " + Arrays.hashCode(compiled));
    }
}
