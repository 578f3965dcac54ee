/* For the handlers that the relays of relays.bpf.c jump to. */
#pragma once

#include "bpf/lib/common.h"

DEFINE_MAP(relayed, PROG_ARRAY, __u32, __u32, RELAYED_HOOKS) __weak;
