import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

// Virtual threads that work some calls deep, and often leave their carrier. It compiles on Java 11, and needs 21.
public class Virtual {
    static volatile long state = 1;

    static void work() {
        long value = state;
        for (int left = 200_000; left > 0; --left) value = value * 6364136223846793005L + (value >>> 29);
        state = value;
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        for (int round = 0; round < 4; ++round) {
            Thread.yield();
            work();
        }
    }

    static void serve(long end) {
        while (System.nanoTime() < end) descend(8);
    }

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.submit(() -> serve(end));
        threads.submit(() -> serve(end)).get();
    }
}
