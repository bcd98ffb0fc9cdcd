// flags: -XX:AutoBoxCacheMax=1000 -XX:-StackTraceInThrowable
/** Flags that change what a program can see. */
public class LibraryFlags {
    public static void main(String[] args) {
        for (int value : new int[] {1000, 1001}) Show.line("cached " + value, Integer.valueOf(value) == Integer.valueOf(value));
        Show.line("frames", new Error().getStackTrace().length);
        Show.message("no place to describe", () -> Show.all((Object) null)[0].hashCode());
    }
}
