/* What each system call does to an address space. */
#pragma once

#include "user/model/space/space.h"

/* The call must have succeeded. */
void space_apply_call(struct space *space, const struct call_event *call, struct origin *origin);

/* A failed mprotect has still changed whatever came before the hole. */
void space_apply_failure(struct space *space, const struct failure_event *failure, struct origin *origin);

/* The VM_* flags of what an mmap call asks for. */
uint64_t mmap_flags(const struct call_request *request);

/* Those of the kernel's vm_flags that the model keeps. */
uint64_t model_flags(uint64_t vm_flags, bool has_file);

/* "rw-" */
const char *permissions_name(unsigned flags);

const char *call_name(unsigned call);

static inline uint64_t page_up(uint64_t address)
{
	return address > UINT64_MAX - PAGE_BYTES ? ~(PAGE_BYTES - 1)
						 : (address + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
}
