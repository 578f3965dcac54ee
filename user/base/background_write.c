#include "user/base/background_write.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/clock.h"
#include "user/base/file.h"

#define USUAL_PATIENCE (100 * MILLISECOND)
#define STACK_BYTES (256 * KIB)

/* Its thread takes no lock, malloc's included, so memtrace may fork meanwhile. */
struct write_job {
	struct write_order order;
	pthread_t thread;
	size_t written;
	int error;
	uint64_t took_ns;
	char path[PATH_MAX];
	char bytes[];
};

static bool threads_are_allowed;

void background_writes_allow(void)
{
	threads_are_allowed = true;
}

static void take_back_half_line(struct write_job *job)
{
	const char *line_end = memrchr(job->bytes, '\n', job->written);
	off_t half = job->bytes + job->written - (line_end ? line_end + 1 : job->bytes);
	off_t end = lseek(job->order.fd, 0, SEEK_CUR);
	struct stat status;

	/* Not if another has written there since. */
	if (!half || fstat(job->order.fd, &status) || status.st_size != end ||
	    ftruncate(job->order.fd, end - half))
		return;
	(void)lseek(job->order.fd, end - half, SEEK_SET);
	job->written -= half;
}

static int write_lines(struct write_job *job)
{
	while (job->written < job->order.size) {
		ssize_t written =
			write(job->order.fd, job->bytes + job->written, job->order.size - job->written);
		int error = errno;

		if (written < 0 && error != EINTR) {
			take_back_half_line(job);
			return error;
		}
		job->written += written < 0 ? 0 : written;
	}
	return 0;
}

static int write_over_start(const struct write_job *job)
{
	ssize_t written = pwrite(job->order.fd, job->bytes, job->order.size, 0);

	return written < 0 ? errno : (size_t)written < job->order.size ? ENOSPC : 0;
}

static int write_new_file(const struct write_job *job)
{
	struct stat status;

	/* Renaming would replace a device, /dev/null for one. */
	if (stat(job->path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return -replace_file(job->path, job->order.mode, job->bytes, job->order.size);
}

static void *work(void *context)
{
	struct write_job *job = context;
	uint64_t began_ns = monotonic_ns();

	job->error = job->order.manner == WRITE_LINES	     ? write_lines(job)
		     : job->order.manner == WRITE_OVER_START ? write_over_start(job)
							     : write_new_file(job);
	job->took_ns = monotonic_ns() - began_ns;
	return NULL;
}

static bool start_thread(struct write_job *job)
{
	pthread_attr_t attributes;

	if (!threads_are_allowed || pthread_attr_init(&attributes))
		return false;

	int error = pthread_attr_setstacksize(&attributes, STACK_BYTES)
			    ?: pthread_create(&job->thread, &attributes, work, job);

	(void)pthread_attr_destroy(&attributes);
	return !error;
}

static void conclude(struct background_write *write)
{
	struct write_job *job = write->job;

	*write = (struct background_write){NULL, job->took_ns > USUAL_PATIENCE, job->written, job->error};
	free(job);
}

bool background_write_start(struct background_write *write, const struct write_order *order)
{
	struct write_job *job = write->job = must_resize(NULL, sizeof(*job) + order->size, 1);

	*job = (struct write_job){.order = *order};
	set_text(job->path, "%s", order->path ?: "");
	memcpy(job->bytes, order->bytes, order->size);
	if (start_thread(job))
		return background_write_await(write, write->is_slow ? 0 : USUAL_PATIENCE);
	(void)work(job);
	conclude(write);
	return true;
}

bool background_write_await(struct background_write *write, uint64_t patience_ns)
{
	if (!write->job)
		return true;

	uint64_t until_ns = monotonic_ns() + patience_ns;
	struct timespec until = {(time_t)(until_ns / SECOND), (long)(until_ns % SECOND)};

	if (pthread_clockjoin_np(write->job->thread, NULL, CLOCK_MONOTONIC, &until))
		return false;
	conclude(write);
	return true;
}
