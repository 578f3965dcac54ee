/* Compiled for the machine and for BPF. A record that grows costs room in the ring, and docs/caps.md counts
 * on that. */
#pragma once

#include "bpf/wire/records.h"

#define HAS_SIZE(name, bytes) _Static_assert(sizeof(struct wire_##name) == (bytes), "the size of wire_" #name)

HAS_SIZE(config, 64);
HAS_SIZE(header, 24);
HAS_SIZE(origin, 40);
HAS_SIZE(path, 1024);
HAS_SIZE(process, 1128);
HAS_SIZE(exit, 208);
HAS_SIZE(mapping, 2168);
HAS_SIZE(stack, 48 + 8 * REGISTER_COUNT);
HAS_SIZE(call, 152);
HAS_SIZE(failure, 1680);
HAS_SIZE(touch, 112);
HAS_SIZE(write, 80);
HAS_SIZE(thread, 24);
HAS_SIZE(signal, 464);
HAS_SIZE(resume, 40);
HAS_SIZE(kill, 136);
HAS_SIZE(near_limit, 152);
HAS_SIZE(detail, 32);
HAS_SIZE(levels, 144);
HAS_SIZE(cgroup, 1088);
HAS_SIZE(reclaim, 1112);
HAS_SIZE(oom_kill, 1224);
HAS_SIZE(xid, 296);
HAS_SIZE(gpu_call, 216);
HAS_SIZE(gpu_mapping, 88);
HAS_SIZE(gpu_fault, 40);
HAS_SIZE(frames, 3120);
HAS_SIZE(part, 56);
HAS_SIZE(throw, 168);
HAS_SIZE(outcry, 64);
HAS_SIZE(output, 4680);
