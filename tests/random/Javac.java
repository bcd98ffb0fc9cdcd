import module java.base;
import module java.compiler;

/** A compiler that stays warm. It compiles the folder that each line of input names, and prints whether it could. */
void main() throws IOException {
    JavaCompiler javac = javax.tools.ToolProvider.getSystemJavaCompiler();
    StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
    for (String folder; (folder = IO.readln()) != null; ) {
        try (Stream<Path> sources = Files.list(Path.of(folder))) {
            List<String> options = List.of("-nowarn", "-proc:none", "-g:none", "--limit-modules", "java.base");
            IO.println(javac.getTask(null, files, null, options, null,
                    files.getJavaFileObjectsFromPaths(sources.toList())).call());
        }
    }
}
