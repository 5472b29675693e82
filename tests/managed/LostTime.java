// Reads the clock under so many methods, and prints the percentage that interruptions add to its work.
public class LostTime {
    static double read(long nanoseconds) {
        long worked = 0;
        long lost = 0;
        for (long last = System.nanoTime(); worked < nanoseconds; ) {
            long now = System.nanoTime();
            long gap = now - last;
            last = now;
            if (gap < 1500) worked += gap;
            else if (gap < 150_000) lost += gap; // In a longer one, another thread had the CPU.
        }
        return 100.0 * lost / worked;
    }

    static double descend(int depth, long nanoseconds) {
        return depth > 1 ? descend(depth - 1, nanoseconds) : read(nanoseconds);
    }

    public static void main(String[] arguments) {
        int depth = Integer.parseInt(arguments[0]);
        for (int round = 0; round < 700; ++round) descend(depth, 1_000_000);
        System.out.println("lost " + descend(depth, 500_000_000));
    }
}
