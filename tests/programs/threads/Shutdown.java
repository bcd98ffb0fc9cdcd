// run: return
// run: exit
// run: halt
// run: throw
// run: handlers
// run: signal
import module java.base;

/** How a VM ends: non-daemon threads, hooks, exit statuses, uncaught exceptions and SIGTERM. */
public class Shutdown {
    static volatile long spins;

    static void handlers() throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> Show.line("default handler on " + thread.getName(), thrown));
        Runnable failing = () -> { throw new IllegalStateException("escaped"); };
        Thread.ofPlatform().name("plain").start(failing).join();
        Thread.ofPlatform().uncaughtExceptionHandler((thread, thrown) -> {
            Show.line("own handler", Show.all(thread == Thread.currentThread(), thread.isAlive()));
            throw new Error("ignored");
        }).start(failing).join();
        ThreadGroup group = new ThreadGroup("group") {
            @Override public void uncaughtException(Thread thread, Throwable thrown) { Show.line("group handler", thrown); }
        };
        Thread.ofPlatform().group(group).start(failing).join();
        failing.run();
    }

    public static void main(String[] args) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        Thread main = Thread.currentThread(), removed = new Thread(() -> Show.line("removed hook", "ran"));
        runtime.addShutdownHook(removed);
        runtime.removeShutdownHook(removed);
        runtime.addShutdownHook(new Thread(Show.task(() -> {
            long before = spins;
            while (spins == before) Thread.sleep(1);
            System.gc();
            Show.line("hook, with daemons still running; main alive", main.isAlive());
            Show.action("late hook", () -> runtime.addShutdownHook(new Thread()));
        })));
        Show.start(() -> { while (true) spins++; });
        Show.start(() -> { synchronized (Shutdown.class) { Thread.sleep(Long.MAX_VALUE); } });
        Show.start(() -> Pipe.open().source().read(ByteBuffer.allocate(1)));
        Show.line("main", Show.all(main.getName(), main.getThreadGroup().getName(), main.getPriority(), main.isDaemon()));
        Thread.ofPlatform().start(Show.task(() -> {
            main.join();
            Show.line("a user thread outlives main", main.getState());
        }));
        switch (args[0]) {
            case "exit" -> {
                try {
                    System.exit(256 + 42);
                } finally {
                    Show.line("finally", "ran");
                }
            }
            case "halt" -> runtime.halt(7);
            case "throw" -> throw new IllegalStateException("from main");
            case "handlers" -> handlers();
            case "signal" -> {
                new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
                Thread.sleep(60_000);
            }
            default -> Show.line("main", "returns");
        }
    }
}
