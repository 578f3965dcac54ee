// Limits SCENARIO: runs into one of the JVM's own limits. A comment marks each line that a test expects.
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

public class Limits {
    static final List<Object> kept = new ArrayList<>();

    static void fillHeap(int pauseMs) throws Exception {
        for (int i = 0; ; i++) {
            kept.add(new long[16 << 10]); // at java_heap
            if (pauseMs > 0 && i % 4 == 0) {
                churn(40);
                Thread.sleep(pauseMs);
            }
        }
    }

    static void fillDirect() {
        while (true)
            kept.add(ByteBuffer.allocateDirect(1 << 20)); // at java_direct
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length); // at java_metaspace
        }
    }

    static void fillMetaspace() throws Exception {
        byte[] code = Limits.class.getResourceAsStream("Limits.class").readAllBytes();
        while (true)
            kept.add(new Loader().define(code));
    }

    static int leaf(int depth) {
        return depth % 7;
    }

    static int descend(int depth) {
        return leaf(depth) + descend(depth + 1); // at java_recursion
    }

    static volatile Object garbage;

    static void churn(int times) {
        for (int i = 0; i < times; i++)
            garbage = new byte[64 << 10];
    }

    static void survive(Runnable failing) throws Exception {
        try {
            failing.run();
        } catch (OutOfMemoryError error) {
            kept.clear();
        }
        Thread.sleep(1500);
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
        case "heap" -> fillHeap(0);
        case "slow_heap" -> fillHeap(25);
        case "direct" -> fillDirect();
        case "metaspace" -> fillMetaspace();
        case "stack" -> descend(0);
        case "caught" -> survive(() -> kept.add(new long[64 << 20])); // at java_caught
        case "caught_direct" -> survive(Limits::fillDirect);
        case "caught_earlier" -> {
            survive(() -> kept.add(new long[64 << 20]));
            System.out.println("ready");
            Thread.sleep(600_000);
        }
        case "quotes" -> throw new RuntimeException("peer hunter2 said java.lang.OutOfMemoryError: Java heap space");
        case "logs" -> {
            try {
                descend(0);
            } catch (StackOverflowError error) {
                error.printStackTrace();
            }
            System.exit(3);
        }
        case "exception" -> throw new IllegalStateException("the password is hunter2");
        default -> {
            for (int i = 0; i < 100; i++, Thread.sleep(10))
                churn(200);
        }
        }
    }
}
