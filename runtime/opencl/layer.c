// What the loader asks of a layer, and the calls that are no commands: builds, and the search for extensions.
#include "runtime/opencl/layer.h"

#include <string.h>

#include "runtime/interpose/next.h"
#include "runtime/transport/system.h"

// What pthread_atfork calls. sepia_join succeeds only where it exists.
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void* library)
    __attribute__((weak));

const struct SepiaShimNames sepia_shim_names = {"SEPIA_OPENCL", "libsepia-opencl.so"};

cl_icd_dispatch next;

static cl_icd_dispatch own;
static bool is_locked;

void lock_lists(void) {
    while (__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE)) {
        // Unlike a yield, it lets a holder of lower priority run.
        SYSTEM(nanosleep, (&(struct timespec){0, 1000}), 0);
    }
}

void unlock_lists(void) {
    __atomic_store_n(&is_locked, false, __ATOMIC_RELEASE);
}

static void restart_in_child(void) {
    unlock_lists();
    forget_parents_commands();
}

typedef void(CL_CALLBACK* BuildCallback)(cl_program, void*);

static cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                            const char* options, BuildCallback callback, void* data) {
    struct Call call = {"clBuildProgram", SEPIA_OPENCL_BUILD};
    begin_call(&call, NULL);
    return end_call(&call, next.clBuildProgram(program, device_count, devices, options, callback, data));
}

static cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                              const char* options, cl_uint header_count, const cl_program* headers,
                              const char** names, BuildCallback callback, void* data) {
    struct Call call = {"clCompileProgram", SEPIA_OPENCL_BUILD};
    begin_call(&call, NULL);
    return end_call(&call, next.clCompileProgram(program, device_count, devices, options, header_count,
                                                 headers, names, callback, data));
}

static cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id* devices,
                               const char* options, cl_uint count, const cl_program* programs,
                               BuildCallback callback, void* data, cl_int* status) {
    struct Call call = {"clLinkProgram", SEPIA_OPENCL_BUILD};
    begin_call(&call, NULL);
    cl_program linked =
        next.clLinkProgram(context, device_count, devices, options, count, programs, callback, data, status);
    end_call(&call, linked != NULL ? CL_SUCCESS : CL_LINK_PROGRAM_FAILURE);
    return linked;
}

// The program calls such a function in the driver directly.
static void* tell_of_extension(const char* name, void* function) {
    if (function != NULL && strncmp(name, "clEnqueue", strlen("clEnqueue")) == 0)
        sepia_send(SEPIA_OPENCL_EXTENSION, sepia_now(), name, strnlen(name, SEPIA_OPENCL_LONGEST_NAME));
    return function;
}

static void* find_extension(const char* name) {
    return tell_of_extension(name, next.clGetExtensionFunctionAddress(name));
}

static void* find_platforms_extension(cl_platform_id platform, const char* name) {
    return tell_of_extension(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

// The layer calls the loader at the exit, even if the program has closed it.
static void keep_loaded(void* code) {
    Dl_info library;
    if (dladdr(code, &library) == 0 || !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror();
}

// The collector may have to read the mappings, and a short program would be gone by then.
static void say_hello(void) {
    struct SepiaDraft draft;
    if (sepia_begin_record(&draft, SEPIA_OPENCL_HELLO, sepia_now(), 0, SEPIA_URGENT) == NULL) return;
    sepia_commit(&sepia_guest.channel, &draft, 0);
    sepia_wait_for_collector(&sepia_guest.channel, &draft);
}

static void fill_tables(cl_uint entries, const cl_icd_dispatch* given) {
    const size_t bytes = entries * sizeof(void*);
    copy_bytes(&next, given, bytes < sizeof next ? bytes : sizeof next);
    // The loader fills in what stays null.
    TAKE_OVER(&own, clBuildProgram, build_program);
    TAKE_OVER(&own, clCompileProgram, compile_program);
    TAKE_OVER(&own, clLinkProgram, link_program);
    TAKE_OVER(&own, clGetExtensionFunctionAddress, find_extension);
    TAKE_OVER(&own, clGetExtensionFunctionAddressForPlatform, find_platforms_extension);
    add_queue_calls(&own);
    add_event_calls(&own);
    add_kernel_calls(&own);
    add_transfer_calls(&own);
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* value, size_t* bytes) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value != NULL && room < sizeof version)) return CL_INVALID_VALUE;
    if (value != NULL) copy_bytes(value, &version, sizeof version);
    if (bytes != NULL) *bytes = sizeof version;
    return CL_SUCCESS;
}

// A process may have two copies of the loader, as Python's wheels bring their own. The first one's functions
// serve both, since all they do is to go to the driver that a handle names.
EXPORTED cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* given, cl_uint* own_entries,
                            const cl_icd_dispatch** own_table) {
    if (given == NULL || own_entries == NULL || own_table == NULL) return CL_INVALID_VALUE;
    if (!sepia_join()) return CL_INVALID_OPERATION;  // The loader then goes on without the layer.
    lock_lists();
    const bool is_first = next.clFinish == NULL;
    if (is_first) fill_tables(entries, given);
    unlock_lists();
    if (is_first) {
        keep_loaded(__builtin_return_address(0));
        __register_atfork(NULL, NULL, restart_in_child, NULL);
        say_hello();
    }
    *own_entries = sizeof own / sizeof(void*);
    *own_table = &own;
    return CL_SUCCESS;
}
