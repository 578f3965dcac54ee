/* What each system call does to an address space. */
#pragma once

#include "user/base/units.h"
#include "user/model/space/space.h"

/* The call must have succeeded. */
void space_apply_call(struct space *space, const struct wire_call *call, struct origin *origin);

/* A failed mprotect has still changed whatever came before the hole. */
void space_apply_failure(struct space *space, const struct wire_failure *failure, struct origin *origin);

/* The VM_* flags of what an mmap call asks for. */
uint64_t mmap_flags(const struct wire_request *request);

/* Those of the kernel's vm_flags that the model keeps. */
uint64_t model_flags(uint64_t vm_flags, bool has_file);

/* "rw-" */
struct figure permissions(uint64_t flags);

const char *call_name(enum call call);

static inline uint64_t page_up(uint64_t address)
{
	return address > UINT64_MAX - WIRE_PAGE ? ~(WIRE_PAGE - 1)
						: (address + WIRE_PAGE - 1) & ~(WIRE_PAGE - 1);
}
