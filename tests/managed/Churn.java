// Loads two classes in turn, runs each from a caller of its own, and unloads it, so that they share addresses.
import java.util.function.LongUnaryOperator;

public class Churn {
    static long state = 1;

    public static class Left implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int left = 2000; left > 0; --left) value = value * 31 + (value >>> 7);
            return value;
        }
    }

    public static class Right implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int left = 2000; left > 0; --left) value = value * 37 + (value >>> 7);
            return value;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator make(String name) throws Exception {
            byte[] bytes = Churn.class.getResourceAsStream(name + ".class").readAllBytes();
            return (LongUnaryOperator) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void runLeft(LongUnaryOperator work) {
        for (int left = 40_000; left > 0; --left) state = work.applyAsLong(state);
    }

    static void runRight(LongUnaryOperator work) {
        for (int left = 40_000; left > 0; --left) state = work.applyAsLong(state);
    }

    public static void main(String[] arguments) throws Exception {
        for (;;) {
            runLeft(new Loader().make("Churn$Left"));
            System.gc();
            runRight(new Loader().make("Churn$Right"));
            System.gc();
        }
    }
}
