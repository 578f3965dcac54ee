/* NVML, the library behind nvidia-smi, where the driver has installed it. Any call of it can hang. */
#pragma once

#include "user/model/gpu/cards.h"

/* False if it is not there, is turned off, or cannot reach the driver. It is for a process that soon exits.
 */
bool nvml_open(void);

/* Fills in the UUID and the memory of the card at `card->pci`, or leaves them. That wakes an idle card. */
void nvml_read_card(struct gpu_card *card);

void nvml_close(void);
