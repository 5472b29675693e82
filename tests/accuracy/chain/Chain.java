// Spends its time in outer > middle > inner, and leaves its pid in the file "pid". Usage: Chain SECONDS
import java.nio.file.Files;
import java.nio.file.Path;

public class Chain {
    static long sink = 1;

    static long inner(long state, int steps) {
        for (int step = 0; step < steps; step++) state = state * 31 + (state >>> 7);
        return state;
    }

    static long middle(long state, int steps) { return inner(state, steps) + 1; }

    static long outer(long state, int steps) { return middle(state, steps) + 1; }

    public static void main(String[] words) throws Exception {
        Files.writeString(Path.of("pid"), Long.toString(ProcessHandle.current().pid()));
        // Short calls get all three compiled, so that the interpreter is no true caller in the long ones.
        for (int call = 0; call < 20000; call++) sink = outer(sink, 2);
        final long end = System.nanoTime() + (long) (Double.parseDouble(words[0]) * 1e9);
        while (System.nanoTime() < end) sink = outer(sink, 100000);
    }
}
