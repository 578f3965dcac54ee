/** A healthy program that replaces its objects just slowly enough for them to die old. Churn MEGABYTES SECONDS */
public class Churn {
    public static void main(String[] arguments) {
        byte[][] ring = new byte[Integer.parseInt(arguments[0]) << 10][];
        long end = System.nanoTime() + Long.parseLong(arguments[1]) * 1_000_000_000L;

        for (int i = 0; System.nanoTime() < end; i = (i + 1) % ring.length)
            ring[i] = new byte[1000];
    }
}
