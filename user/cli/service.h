/* Tells systemd how memtrace is doing, if it started memtrace with Type=notify. */
#pragma once

#include <stdint.h>

struct service {
	int socket; /* -1 when there is nobody to tell */
	uint64_t watchdog_ns; /* 0 for none */
	uint64_t next_ping_ns;
};

struct service service_connect(void);
void service_close(struct service *service);

void service_tell(const struct service *service, const char *state);

/* Call it from the loop: a loop that hangs is then restarted. */
void service_keep_alive(struct service *service);
