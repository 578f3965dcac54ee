/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two played cards of 8 GiB, for what the real driver cannot do without one: allocate, map, and run out.
 * The modules have the real ones' names and take the parameters of driver 610, but only keep accounts.
 */
#pragma once

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define NV_ERR_INVALID_ARGUMENT 0x1f
#define NV_ERR_NO_MEMORY 0x51

struct memory;

/* UVM keeps what it has mapped, whatever becomes of the handle. NULL for a handle of no memory. */
struct memory *played_hold(u32 client, u32 handle);
void played_drop(struct memory *memory);
