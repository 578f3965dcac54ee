#include "user/model/stack/known_files.h"

#include "user/base/base.h"

bool is_system_library(const char *path)
{
	return is_like(base_name(path), "libc.so*", "libc.musl*", "libc-2.*", "libpthread*", "ld-linux*",
		       "ld-2.*", "ld-musl*", "libstdc++.*", "libc++*", "libgcc_s.*") ||
	       strcmp(path, "[vdso]") == 0;
}

bool is_allocator_library(const char *path)
{
	return is_like(base_name(path), "libjemalloc*", "libtcmalloc*", "libmimalloc*");
}

bool is_system_file(const char *path)
{
	return is_system_library(path) || is_allocator_library(path) ||
	       is_like(base_name(path), "libcuda.so*", "libcudart.so*");
}

enum runtime runtime_of_file(const char *path)
{
	const char *name = base_name(path);

	return is_like(name, "python", "python[0-9]*", "libpython[0-9]*") ? RUNTIME_PYTHON
	       : is_like(name, "java", "libjvm.so")			  ? RUNTIME_JVM
	       : is_like(name, "node", "nodejs", "libnode.so*")		  ? RUNTIME_V8
									  : RUNTIME_NATIVE;
}

bool is_collector_file(const char *path)
{
	return is_like(base_name(path), "libjvm.so", "libnode.so*", "mono-sgen", "libmonosgen*",
		       "libcoreclr.so", "libj9gc*", "beam.smp", "libHSrts*");
}

bool is_runtime_file(const char *path)
{
	return runtime_of_file(path) || strstr(path, "/lib-dynload/") ||
	       is_like(base_name(path), "libffi.so*", "libjava.so", "libjli.so", "libnio.so", "libzip.so",
		       "libjimage.so", "libuv.so*");
}
