/* A native addon that goes wrong on request. */
#include <stddef.h>
#include <sys/mman.h>

#define PAGE 4096

/* Node-API's own header would tie the test to one build's files. */
typedef void *handle;
typedef handle callback(handle env, handle call);
int napi_create_function(handle env, const char *name, size_t length, callback *run, void *data, handle *out);
int napi_set_named_property(handle env, handle object, const char *name, handle value);
int napi_get_cb_info(handle env, handle call, size_t *count, handle *arguments, handle *self, void **data);
int napi_call_function(handle env, handle self, handle function, size_t count, handle *arguments,
		       handle *out);
int napi_create_external_arraybuffer(handle env, void *bytes, size_t size, void *finalize, void *hint,
				     handle *out);
handle napi_register_module_v1(handle env, handle exports);

static handle write_to_null(handle env, handle call)
{
	volatile int *volatile nowhere = NULL;

	*nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference): the fault is the point */
	return NULL;
}

static handle call_back(handle env, handle call)
{
	handle function, self, result = NULL;

	napi_get_cb_info(env, call, &(size_t){1}, &function, &self, NULL);
	napi_call_function(env, self, function, 0, NULL, &result);
	return result;
}

/* Two pages, of which the second cannot be touched. */
static handle rotten_buffer(handle env, handle call)
{
	char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle buffer = NULL;

	mprotect(pages + PAGE, PAGE, PROT_NONE);
	napi_create_external_arraybuffer(env, pages, 2 * PAGE, NULL, NULL, &buffer);
	return buffer;
}

static void offer(handle env, handle exports, const char *name, callback *run)
{
	handle function;

	napi_create_function(env, NULL, 0, run, NULL, &function);
	napi_set_named_property(env, exports, name, function);
}

handle napi_register_module_v1(handle env, handle exports)
{
	offer(env, exports, "writeToNull", write_to_null);
	offer(env, exports, "callBack", call_back);
	offer(env, exports, "rottenBuffer", rotten_buffer);
	return exports;
}
