/* The protocol is one datagram a message, and libsystemd has no static archive. */
#include "user/cli/service.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/clock.h"

#define PINGS_A_PERIOD 3

static struct {
	int socket; /* -1 when there is nobody to tell */
	uint64_t watchdog_ns; /* 0 for none */
	uint64_t next_ping_ns;
} service = {.socket = -1};

static void tell(const char *state)
{
	if (service.socket >= 0)
		(void)send(service.socket, state, strlen(state), MSG_NOSIGNAL);
}

void service_start(void)
{
	const char *path = getenv("NOTIFY_SOCKET") ?: "", *watched = getenv("WATCHDOG_PID");
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	uint64_t microseconds, pid;
	size_t length = strlen(path);

	if ((path[0] != '/' && path[0] != '@') || length >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	service.socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (connect(service.socket, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + length))
		close_descriptor(&service.socket);
	if (parse_number(getenv("WATCHDOG_USEC") ?: "", 1, UINT64_MAX / 1000, &microseconds) &&
	    (!watched || (parse_number(watched, 1, INT32_MAX, &pid) && pid == (uint64_t)getpid())))
		service.watchdog_ns = microseconds * 1000;
	tell("READY=1");
}

void service_stop(void)
{
	tell("STOPPING=1");
	close_descriptor(&service.socket);
}

void service_keep_alive(void)
{
	if (!service.watchdog_ns || monotonic_ns() < service.next_ping_ns)
		return;
	tell("WATCHDOG=1");
	service.next_ping_ns = monotonic_ns() + service.watchdog_ns / PINGS_A_PERIOD;
}
