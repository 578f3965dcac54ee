#include "user/engine/ids.h"

#include <inttypes.h>
#include <sys/random.h>

#include "user/base/clock.h"

void finding_ids_assign(struct finding_ids *ids, struct finding *finding)
{
	if (!ids->count && getrandom(&ids->run, sizeof(ids->run), GRND_NONBLOCK) < 0)
		ids->run = wall_ns(monotonic_ns());
	set_text(finding->id, "%016" PRIx64 "-%" PRIu64, ids->run, ++ids->count);
}
