#include "user/symbols/runtime/live.h"

#include <fcntl.h>

#include "user/symbols/runtime/language.h"
#include "user/worker/rooted.h"
#include "user/worker/worker.h"

/* No runtime that is linked into a program leaves it smaller. */
#define SMALLEST_RUNTIME (2 * MIB)
#define MOST_SEGMENTS 64
#define LARGEST_HEAP (1ULL << 47)

struct visit {
	uint32_t proc_id;
	uint64_t start; /* of the mapping of code */
	bool inspected;
	struct runtime_use use;
};

bool may_be_runtime(const struct process *process, const struct code_range *range)
{
	static const char *const libraries[] = {"libpython", "libjvm", "libnode"};
	const struct binary *binary = range->binary;

	if (binary->image || process->identity.bits != 64 ||
	    (binary->id.size && binary->id.size < SMALLEST_RUNTIME))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (starts_with(base_name(binary->path), libraries[i]))
			return true;

	auto_free char *path = text_clean_copy(binary->path);

	return process->exe && strcmp(path, process->exe) == 0;
}

static int open_in_proc(uint32_t proc_id, const char *name)
{
	char path[40];

	set_text(path, "/proc/%u/%s", proc_id, name);
	return proc_id ? open_trusted(path, O_RDONLY) : -1;
}

/* V8 maps a part of its code a second time, elsewhere. */
static bool find_code(Elf *elf, struct runtime_build *build)
{
	GElf_Phdr segment;

	for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		build->code_address = segment.p_vaddr & ~(PAGE_BYTES - 1);
		return build->file_offset == (segment.p_offset & ~(PAGE_BYTES - 1));
	}
	return false;
}

static void ask_languages(const struct inspection *inspection, struct runtime_build *build)
{
	for (unsigned runtime = 0; runtime < RUNTIME_COUNT && !build->recognition; runtime++) {
		const struct language *language = language_of(runtime);

		build->layout = (struct runtime_layout){.runtime = runtime};
		if (language && language->inspect)
			build->recognition = language->inspect(inspection, build);
	}
}

static int inspect_task(void *data, int lent)
{
	struct visit *visit = data;
	struct runtime_build *build = &visit->use.build;
	auto_close int file = reopen_to_read(lent), memory = -1;
	struct stat status;

	if (fstat(file, &status))
		return -1;
	(void)elf_version(EV_CURRENT);

	Elf *elf = elf_begin(file, ELF_C_READ, NULL);

	build->file.size = status.st_size;
	visit->inspected = elf_kind(elf) == ELF_K_ELF;
	if (find_code(elf, build) && build->file.size >= SMALLEST_RUNTIME) {
		memory = open_in_proc(visit->proc_id, "mem");
		ask_languages(&(struct inspection){elf, file, memory, visit->proc_id,
						   .base = visit->start - build->code_address},
			      build);
	}
	(void)elf_end(elf);
	return -1;
}

bool runtime_inspect(const struct process *process, const struct code_range *range,
		     struct runtime_build *build)
{
	struct visit visit = {process->proc_id, range->start,
			      .use.build = {range->binary->id, range->file_offset, .user = process->uid}};

	if (range->binary->fd < 0 ||
	    worker_run(&(struct errand){
		    .task = inspect_task,
		    .data = &visit,
		    .size = sizeof(visit),
		    .lend = &range->binary->fd,
		    .suspect = &(struct suspect){process->uid, PLACE_DEVICE, range->binary->id.device},
		    .subject = range->binary->path}) ||
	    !visit.inspected || visit.use.build.recognition > RUNTIME_KNOWN ||
	    (visit.use.build.recognition && !language_of(visit.use.build.layout.runtime)))
		return false;
	*build = visit.use.build;
	text_clean(build->version, sizeof(build->version), visit.use.build.version, sizeof(build->version));
	return true;
}

static int read_task(void *data, int lent)
{
	struct visit *visit = data;
	const struct runtime_layout *layout = &visit->use.build.layout;
	auto_close int memory = open_in_proc(visit->proc_id, "mem");

	if (memory >= 0)
		language_of(layout->runtime)
			->read(&(struct inspection){NULL, -1, memory, visit->proc_id,
						    .base = visit->use.base},
			       layout, &visit->use.reading);
	return -1;
}

bool runtime_read(const struct process *process, struct runtime_reading *reading)
{
	struct visit visit = {process->proc_id, .use = *process->runtime};

	if (!language_of(visit.use.build.layout.runtime)->read)
		return false;
	if (!worker_run(&(struct errand){
		    .task = read_task,
		    .data = &visit,
		    .size = sizeof(visit),
		    .suspect = &(struct suspect){process->uid, PLACE_PROCESS, process->proc_id},
		    .subject = "the memory of a runtime"}))
		*reading = visit.use.reading;
	return true;
}

struct census_visit {
	uint32_t proc_id;
	struct runtime_use use;
	struct census census;
};

static int census_task(void *data, int lent)
{
	struct census_visit *visit = data;
	const struct runtime_layout *layout = &visit->use.build.layout;
	auto_close int memory = open_in_proc(visit->proc_id, "mem");
	auto_close int pagemap = open_in_proc(visit->proc_id, "pagemap");

	if (memory >= 0)
		language_of(layout->runtime)
			->census(&(struct inspection){NULL, -1, memory, visit->proc_id, visit->use.base,
						      pagemap},
				 layout, &visit->use.reading, &visit->census);
	return -1;
}

bool runtime_has_census(const struct process *process)
{
	const struct runtime_use *use = process->runtime;

	return use && use->build.recognition == RUNTIME_KNOWN && language_of(use->build.layout.runtime) &&
	       language_of(use->build.layout.runtime)->census;
}

/* The worker is not trusted either: the types are in order, and no more than the total. */
static void copy_census(struct census *census, const struct census *found)
{
	uint64_t left = smaller(found->total_bytes, LARGEST_HEAP), most = left;

	*census = (struct census){.total_bytes = left, .estimated = *(const char *)&found->estimated != 0};
	for (size_t i = 0; i < CENSUS_TYPES; i++) {
		const struct census_type *type = &found->types[i];

		most = smaller(smaller(most, left), type->bytes);
		if (!most || !type->name[0])
			break;
		text_clean(census->types[i].name, sizeof(type->name), type->name, sizeof(type->name));
		census->types[i].bytes = most;
		left -= most;
	}
}

bool runtime_census(const struct process *process, struct census *census)
{
	struct census_visit visit = {process->proc_id, .use = *process->runtime};

	if (worker_run(&(struct errand){
		    .task = census_task,
		    .data = &visit,
		    .size = sizeof(visit),
		    .suspect = &(struct suspect){process->uid, PLACE_PROCESS, process->proc_id},
		    .subject = "the heap of a runtime"}))
		return false;
	copy_census(census, &visit.census);
	return census->types[0].bytes;
}
