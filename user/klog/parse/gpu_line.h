/* The lines that GPU drivers log. One line can be a whole error, or a part of one: see gpu_log.h. */
#pragma once

#include "user/model/gpu/cards.h"

enum gpu_part {
	GPU_PART_NONE,
	GPU_PART_NAME, /* no error: `pci` is the card whose UUID is in `detail` */
	GPU_PART_FIRST,
	GPU_PART_MORE,
	GPU_PART_LAST,
};

/* These take the message from the driver's prefix on, and a zeroed part. */
enum gpu_part nvidia_line_parse(const char *message, struct gpu_event *part);
enum gpu_part nvswitch_line_parse(const char *message, struct gpu_event *part);
enum gpu_part amdgpu_line_parse(const char *message, struct gpu_event *part);
enum gpu_part intel_line_parse(const char *message, struct gpu_event *part);

/* Gives an amdgpu fault what a later line says of its access. */
void amdgpu_merge_access(struct gpu_event *event, const struct gpu_event *part);

/* An Xid from the driver's own function, which knows no owner. */
void xid_parse(const struct xid_event *xid, struct gpu_event *event);
enum gpu_part xid_part_of(const struct gpu_event *event);
