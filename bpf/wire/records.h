/*
 * Every record that the probes send. They share one ring buffer, so they arrive in order. Each begins with a
 * header, and has fixed-width fields and no hidden padding. Only user/probes/ reads them.
 */
#pragma once

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "bpf/wire/calls.h"
#include "bpf/wire/config.h"
#include "bpf/wire/gpu.h"
#include "bpf/wire/limits.h"
#include "bpf/wire/processes.h"
#include "bpf/wire/runtimes.h"
#pragma GCC diagnostic pop
