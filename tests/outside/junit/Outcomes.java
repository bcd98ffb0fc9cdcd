import module java.base;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/** Appends a line for each test to the file "outcomes", at once, so that a crash loses none. */
public final class Outcomes implements TestExecutionListener {
    private final PrintStream file;

    public Outcomes() throws IOException {
        file = new PrintStream(new FileOutputStream("outcomes", true));
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (test.isTest()) {
            boolean passed = result.getStatus() == TestExecutionResult.Status.SUCCESSFUL;
            file.print((passed ? "passed " : "failed ") + test.getUniqueId().replace('\n', ' ') + "\n");
        }
    }
}
