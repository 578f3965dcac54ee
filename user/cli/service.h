/* Tells systemd how memtrace is doing, if it started memtrace with Type=notify. */
#pragma once

void service_start(void);
void service_stop(void);

/* Call it from the loop: a loop that hangs is then restarted. */
void service_keep_alive(void);
