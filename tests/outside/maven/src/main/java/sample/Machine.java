package sample;

public final class Machine {
    /** Fails unless this is the VM under test. */
    public static void main(String[] arguments) {
        String name = System.getProperty("java.vm.name");
        if (!name.startsWith(System.getProperty("expected.vm"))) throw new IllegalStateException("running on " + name);
    }
}
