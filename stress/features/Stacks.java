import module java.base;

/** Stack traces, walking the stack, and deep recursion. */
final class Stacks {
    private static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    static final List<Feature> FEATURES = List.of(
            new Feature("throw with a stack trace", "frame", 100, depth -> () -> caught(depth)),
            new Feature("stack trace elements", "frame", 100, depth -> () -> caught(depth).getStackTrace()),
            new Feature("walk the stack", "frame", 500, depth -> () -> deep(depth, () -> WALKER.walk(Stream::count))),
            new Feature("name each frame of a walk", "frame", 500, depth -> () -> deep(depth, Stacks::nameFrames)),
            Feature.calls("find the caller", 2_000, _ -> Feature.keep(WALKER.getCallerClass())),
            new Feature("deep recursion", "frame", 20_000, depth -> () -> deep(depth, () -> 1)).with("-Xss64m"),
            new Feature("overflow the stack", "call", 2, count -> Feature.repeat(count, _ -> overflow())));

    static long deep(int depth, LongSupplier bottom) {
        return depth == 0 ? bottom.getAsLong() : deep(depth - 1, bottom) + 1;
    }

    private static long nameFrames() {
        return WALKER.walk(frames ->
                frames.mapToLong(frame -> frame.getMethodName().length() + frame.getLineNumber()).sum());
    }

    private static Exception caught(int depth) {
        try {
            throw new AssertionError(deep(depth, () -> { throw new IllegalStateException(); }));
        } catch (IllegalStateException expected) {
            return expected;
        }
    }

    private static long overflow() {
        try {
            return deep(-1, () -> 0);
        } catch (StackOverflowError expected) {
            return 1;
        }
    }
}
