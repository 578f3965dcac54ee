/*
 * Stands in for libcuda on the lab's played cards. The order of the calls behind cuda_malloc, cuda_host_alloc
 * and their opposites is that of a public trace of an H100; see docs/gpu.md. Those that return NULL or 0 were
 * refused.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Makes a context there, which takes 256 MiB. */
int cuda_set_device(int card);
void cuda_reset(void);

char *cuda_malloc(size_t size);
void cuda_free(char *address);
char *cuda_host_alloc(size_t size);
void cuda_free_host(char *address, size_t size);

/* As cuMemAddressReserve, cuMemCreate, cuMemMap with cuMemSetAccess, cuMemUnmap and cuMemRelease. */
char *cuda_reserve(size_t size);
uint32_t cuda_create(size_t size);
void cuda_map(char *address, size_t size, uint32_t handle);
void cuda_unmap(char *address, size_t size);
void cuda_release(uint32_t handle);

/* Maps a buffer of the process with that pid, as cudaIpcOpenMemHandle does. */
void cuda_import(int pid, uint32_t handle, size_t size);
