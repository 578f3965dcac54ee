#pragma once

#include "user/model/event.h"

/* Whether the filesystem of a traced process's file is full now. Unknown from another mount namespace. */
enum disk_room disk_room_of(const char *path, uint32_t mount_namespace);
