import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Fills and drops maps, so that the heap grows and the collector works. */
public class Job {
	public static void main(String[] args) {
		long total = 0;
		for (int round = 0; round < 12; round++) {
			Map<String, List<Integer>> index = new HashMap<>();
			for (int i = 0; i < 400_000; i++)
				index.computeIfAbsent("key" + i % 50_000, key -> new ArrayList<>()).add(i);
			total += index.size();
		}
		System.out.println(total);
	}
}
