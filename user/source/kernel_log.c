#include "user/source/kernel_log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/text.h"

/* The priority's upper bits are the facility, and only the kernel may use facility 0. */
#define KERNEL_PRIORITIES 8

struct hook_state kernel_log_open(struct kernel_log *log)
{
	struct hook_state state = {
		.name = "kernel_log", .purpose = "NVIDIA Xids and their owners", .wanted = true};

	log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	state.attached = log->fd >= 0 && lseek(log->fd, 0, SEEK_END) >= 0;
	if (!state.attached) {
		set_text(state.problem,
			 "cannot read /dev/kmsg (%s), so Xids name no process; it needs CAP_SYSLOG",
			 strerror(errno));
		close_descriptor(&log->fd);
	}
	return state;
}

void kernel_log_close(struct kernel_log *log)
{
	close_descriptor(&log->fd);
}

/* The kernel writes bytes outside ASCII as \xNN, and the backslash too. */
static void unescape(char *text)
{
	char *out = text;

	while (*text) {
		if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			char digits[] = {text[2], text[3], '\0'};

			*out++ = (char)strtoul(digits, NULL, 16);
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

const char *kernel_log_next(struct kernel_log *log)
{
	while (log->fd >= 0) {
		ssize_t length = read(log->fd, log->record, sizeof(log->record) - 1);

		/* An overrun. The gap in the sequence says how long it was, if there was a record before. */
		if (length < 0 && errno == EPIPE) {
			log->lost += !log->next_sequence;
			continue;
		}
		if (length <= 0)
			break;
		log->record[length] = '\0';

		/* "priority,sequence,time,flags;message\n" and then optional lines of context */
		char *cursor, *message = strchr(log->record, ';');
		unsigned long priority = strtoul(log->record, &cursor, 10);

		if (!message || *cursor != ',')
			continue;

		uint64_t sequence = strtoull(cursor + 1, NULL, 10);

		if (log->next_sequence && sequence > log->next_sequence)
			log->lost += sequence - log->next_sequence;
		log->next_sequence = sequence + 1;
		if (priority >= KERNEL_PRIORITIES)
			continue;
		message[strcspn(message, "\n")] = '\0';
		unescape(++message);
		return message;
	}
	return NULL;
}
