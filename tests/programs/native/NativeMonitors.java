// flags: --enable-native-access=ALL-UNNAMED
/** A monitor that native code enters outlasts the frames above it, even those that lock for themselves. */
public class NativeMonitors {
    static final Object KEPT = new Object();

    static native void enter(Object object);

    static native void exit(Object object);

    static void inBlock(boolean throwing) {
        synchronized (NativeMonitors.class) {
            enter(KEPT);
            if (throwing) throw new IllegalStateException();
        }
    }

    static synchronized void inMethod(boolean throwing) {
        enter(KEPT);
        if (throwing) throw new IllegalStateException();
    }

    static void check(String label, Show.Action entering) {
        Show.action(label, entering);
        Thread.yield();
        Show.line("holds", Show.all(Thread.holdsLock(KEPT), Thread.holdsLock(NativeMonitors.class)));
        exit(KEPT);
    }

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("NativeMonitors");
        check("return from a block", () -> inBlock(false));
        check("throw from a block", () -> inBlock(true));
        check("return from a method", () -> inMethod(false));
        check("throw from a method", () -> inMethod(true));
        Thread.startVirtualThread(() -> check("in a virtual thread", () -> inBlock(false))).join();
        Show.line("released", !Thread.holdsLock(KEPT));
    }
}
