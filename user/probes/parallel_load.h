/* Has the kernel verify the programs side by side, which libbpf does one after the other. */
#pragma once

/* Once, before an object is opened. Its raw tracepoints then have to be attached by name. */
void parallel_load_begin(void);

/* After it has been loaded, or has failed to. Returns 0, or the -errno of a program that was refused. */
int parallel_load_finish(void);
