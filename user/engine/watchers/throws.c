#include "user/engine/watchers/watchers.h"

const struct watcher throws_watcher = {0};
