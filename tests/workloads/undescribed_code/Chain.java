// main > outer > middle > inner, where nearly all the time goes. Prints its pid, which names its perf map.
public class Chain {
    static long sink;

    static long inner(long x) {
        for (int i = 0; i < 20000; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    static long middle(long x) { return inner(x) + 1; }

    static long outer(long x) { return middle(x) + 1; }

    public static void main(String[] args) {
        for (int round = 0; round < 40000; round++) sink = outer(sink);
        System.out.println(ProcessHandle.current().pid());
    }
}
