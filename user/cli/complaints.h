/* While a trace runs, a stderr that nobody reads must not hold it up. So complaints wait in a queue. */
#pragma once

#include <stdbool.h>

void complaints_queue(void);
void complaints_flush(void);

/* Waits for the reader until `should_give_up` says otherwise. Later complaints go straight to stderr. */
void complaints_finish(bool (*should_give_up)(void));
