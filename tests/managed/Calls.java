// Java calls C, which works and calls Java. It also collects garbage, and a thread sleeps. Usage: Calls LIBRARY
public class Calls {
    static native long throughC(long value);

    static long callback(long value) {
        for (int left = 100_000; left > 0; --left) value = value * 31 + (value >>> 7);
        return value;
    }

    static void rest() {
        try {
            Thread.sleep(600_000);
        } catch (InterruptedException stop) {
            return;
        }
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        new Thread(Calls::rest).start();
        for (long value = 1, round = 0;; ++round) {
            value = throughC(value);
            if (round % 200 == 0) System.gc();
        }
    }
}
