// flags: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import module java.base;

import jdk.internal.misc.Signal;

/** Signals that Java code handles, and those that the VM keeps. */
public class Signals {
    public static void main(String[] args) throws Exception {
        Semaphore handled = new Semaphore(0);
        Signal signal = new Signal("USR1");
        Signal.Handler handler = _ -> handled.release();
        Show.line("number", signal.getNumber());
        Show.line("default before", Signal.handle(signal, handler) == Signal.Handler.SIG_DFL);
        for (int i = 0; i < 3; i++) Signal.raise(signal);
        Show.line("each one is handled", handled.tryAcquire(3, 60, TimeUnit.SECONDS));
        Show.line("handler before", Signal.handle(signal, Signal.Handler.SIG_IGN) == handler);
        Show.line("ignored before", Signal.handle(signal, Signal.Handler.SIG_DFL) == Signal.Handler.SIG_IGN);
        for (String name : List.of("QUIT", "SEGV", "KILL", "NONE")) Show.message(name, () -> Signal.handle(new Signal(name), handler));
        Show.line("dispatcher", Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("Signal Dispatcher"))
                .map(thread -> Show.all(thread.isDaemon(), thread.getThreadGroup().getName())).toArray());

        Runtime.getRuntime().addShutdownHook(new Thread(() -> Show.line("hook", "ran")));
        Signal.raise(new Signal("TERM"));
        Thread.sleep(60_000);
    }
}
