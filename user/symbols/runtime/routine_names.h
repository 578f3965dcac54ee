/* Has the worker name a frame that a probe has walked. */
#pragma once

#include "user/model/stack/stack.h"

/* Its text is the caller's to free. A name that is unknown is left out. */
struct frame_name routine_name_frame(const struct frame *frame);
