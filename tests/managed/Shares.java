// Spends 60, 30 and 10% of its time in three methods, which the compiler inlines. Usage: Shares SECONDS
public class Shares {
    static long state = 1;

    static long sixty(long value, int unit) {
        for (int left = 6 * unit; left > 0; --left) value = value * 6364136223846793005L + (value >>> 29);
        return value;
    }

    static long thirty(long value, int unit) {
        for (int left = 3 * unit; left > 0; --left) value = value * 6364136223846793005L + (value >>> 29);
        return value;
    }

    static long ten(long value, int unit) {
        for (int left = unit; left > 0; --left) value = value * 6364136223846793005L + (value >>> 29);
        return value;
    }

    static void turn(int unit) {
        state = sixty(state, unit);
        state = thirty(state, unit);
        state = ten(state, unit);
    }

    static void measure(long end) {
        while (System.nanoTime() < end) turn(10_000 + (int) (state & 0x3fff));
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 20_000; ++round) turn(100);
        measure(System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9));
    }
}
