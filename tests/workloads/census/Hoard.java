// Hoard WHAT MIB MILLISECONDS [wait]: keeps that much of one thing in that time, among ten times the garbage.
import java.nio.ByteBuffer;
import java.util.*;

public class Hoard {
    record Ticket(long number, long price, long seat, long issued) {}

    record Scrap(long first, long second, long third) {}

    static final List<Object> kept = new LinkedList<>();
    static final Random random = new Random(1);
    static final Object[] recent = new Object[64];

    static void litter() {
        for (int i = 0; i < 100_000; i++)
            recent[i % recent.length] = i % 2 == 0 ? new Scrap(i, i, i) : new float[40];
    }

    static byte[] noise(int size) {
        byte[] bytes = new byte[size];
        random.nextBytes(bytes);
        return bytes;
    }

    static void keepBuffer(int size) {
        kept.add(ByteBuffer.allocateDirect(size)); // at keepBuffer
    }

    static void keepMebibyte(String what, int done) {
        switch (what) {
            case "tickets" -> {
                for (int i = 0; i < (1 << 20) / 72; i++) kept.add(new Ticket(i, i, i, i));
            }
            case "mixed" -> {
                for (int i = 0; i < (1 << 18) / 72; i++) kept.add(new Ticket(i, i, i, i));
                for (int i = 0; i < 4; i++) kept.add(noise(1 << 17));
                kept.add(new String[1 << 15][]);
                int[] counting = new int[1 << 15];
                Arrays.setAll(counting, i -> done * counting.length + i);
                kept.add(counting);
            }
            case "huge" -> {
                if (done % 20 == 0) kept.add(new long[20 << 17]);
            }
            case "buffers" -> keepBuffer(1 << 20);
            case "small-buffers" -> {
                for (int i = 0; i < 64; i++) keepBuffer(1 << 14);
            }
            default -> {}
        }
    }

    public static void main(String[] args) throws Exception {
        long mebibytes = Long.parseLong(args[1]), time = Long.parseLong(args[2]), start = System.currentTimeMillis();
        for (int done = 0; done < mebibytes; done++) {
            keepMebibyte(args[0], done);
            litter();
            // It does not rush to make up for a long collection, or it would do nothing but collect.
            long least = time / mebibytes / 2;
            Thread.sleep(Math.max(least, start + time * done / mebibytes - System.currentTimeMillis()));
        }
        if (args.length > 3) {
            System.gc();
            System.out.println("ready");
            Thread.sleep(60_000);
        }
    }
}
