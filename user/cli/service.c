/* The protocol is one datagram a message, and libsystemd has no static archive. */
#include "user/cli/service.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/memory.h"
#include "user/base/units.h"

#define PINGS_A_PERIOD 3

struct service service_connect(void)
{
	const char *path = getenv("NOTIFY_SOCKET") ?: "", *watched = getenv("WATCHDOG_PID");
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct service service = {.socket = -1};
	uint64_t microseconds, pid;
	size_t length = strlen(path);

	if ((path[0] != '/' && path[0] != '@') || length >= sizeof(address.sun_path))
		return service;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	service.socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (connect(service.socket, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + length))
		service_close(&service);
	if (parse_number(getenv("WATCHDOG_USEC") ?: "", 1, UINT64_MAX / 1000, &microseconds) &&
	    (!watched || (parse_number(watched, 1, INT32_MAX, &pid) && pid == (uint64_t)getpid())))
		service.watchdog_ns = microseconds * 1000;
	return service;
}

void service_close(struct service *service)
{
	close_descriptor(&service->socket);
}

void service_tell(const struct service *service, const char *state)
{
	if (service->socket >= 0)
		(void)send(service->socket, state, strlen(state), MSG_NOSIGNAL);
}

void service_keep_alive(struct service *service)
{
	if (!service->watchdog_ns || monotonic_ns() < service->next_ping_ns)
		return;
	service_tell(service, "WATCHDOG=1");
	service->next_ping_ns = monotonic_ns() + service->watchdog_ns / PINGS_A_PERIOD;
}
