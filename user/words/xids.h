/* What each of NVIDIA's Xids and SXids means, and what to do about it. */
#pragma once

#include "user/model/gpu/event.h"

struct xid_words {
	const char *meaning;
	const char *action;
};

struct xid_words xid_words(unsigned xid);

/* By its number and by what its line says. */
struct xid_words gpu_event_words(const struct gpu_event *event);
