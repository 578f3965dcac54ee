#pragma once

#include "user/model/process.h"

/* Whether the filesystem of a traced process's file is full now. Unknown from another mount namespace. */
enum disk_room disk_room_of(const char *path, const struct process *process);
