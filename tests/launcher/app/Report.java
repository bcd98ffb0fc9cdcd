import java.lang.management.ManagementFactory;
import java.nio.file.Path;

/** Prints what the launcher gave it, a line for each argument. */
public class Report {
    public static void main(String[] arguments) throws Exception {
        for (String argument : arguments) {
            System.out.println(switch (argument) {
                case "assertions" -> Report.class.desiredAssertionStatus();
                case "processors" -> Runtime.getRuntime().availableProcessors();
                case "heap" -> Runtime.getRuntime().maxMemory() >> 20;
                case "options" -> ManagementFactory.getRuntimeMXBean().getInputArguments();
                case "child" -> vmOfChild();
                case "collect" -> collect();
                case "throw" -> throw new IllegalStateException("on purpose");
                default -> System.getProperty(argument, argument);
            });
        }
    }

    private static String collect() {
        System.gc();
        return "collected";
    }

    private static String vmOfChild() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process child = new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "Report", "java.vm.name")
                .start();
        return child.inputReader().readLine();
    }
}
