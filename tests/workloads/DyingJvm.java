// A native write through a null pointer, which the JVM turns into an error file and an abort.
import java.lang.reflect.Field;
import sun.misc.Unsafe;

public class DyingJvm {
    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).putAddress(8, 1);
    }
}
