/* This process's capabilities, as sets of bits. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#define CAPABILITY(name) (1ULL << CAP_##name)

uint64_t capabilities_held(void);

/* Gives up all others for good, and the means to gain any by exec. Returns 0 or a negative errno. */
int capabilities_keep(uint64_t wanted);
