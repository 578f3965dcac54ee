import java.util.ArrayList;
import java.util.List;

/** Keeps one small record for each ten that it drops. */
public class Leak {
	record Visit(long user, long time, long page) {}

	static final List<Visit> visits = new ArrayList<>();
	static volatile Object parsed;

	static void parse(long request) {
		for (int i = 0; i < 10; i++)
			parsed = new StringBuilder("field-").append(request + i).toString();
	}

	static void remember(long request) {
		visits.add(new Visit(request, request, request));
	}

	public static void main(String[] args) {
		for (long request = 0; request < 3_000_000; request++) {
			parse(request);
			remember(request);
		}
	}
}
