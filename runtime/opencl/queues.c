// Turns profiling on in every queue, and keeps that from a program which did not ask for it.
#include <stdlib.h>
#include <string.h>

#include "runtime/opencl/layer.h"
#include "runtime/transport/system.h"

enum { QUEUE_BUCKETS = 251 };

static struct Queue* buckets[QUEUE_BUCKETS];
static uint64_t last_number;
static bool hides_any;

static struct Queue* find_queue(cl_command_queue handle) {
    struct Queue* queue = __atomic_load_n(&buckets[(uintptr_t)handle % QUEUE_BUCKETS], __ATOMIC_ACQUIRE);
    while (queue != NULL && queue->handle != handle) queue = queue->next_in_bucket;
    return queue;
}

// `spare` is used, or else freed.
static struct Queue* add_queue(cl_command_queue handle, struct Queue* spare) {
    lock_lists();
    struct Queue* queue = find_queue(handle);
    if (queue == NULL && spare != NULL) {
        struct Queue** bucket = &buckets[(uintptr_t)handle % QUEUE_BUCKETS];
        *spare = (struct Queue){handle, *bucket, ++last_number};
        __atomic_store_n(bucket, queue = spare, __ATOMIC_RELEASE);
    }
    unlock_lists();
    if (queue != spare) free(spare);
    return queue;
}

static cl_command_queue note_new_queue(cl_command_queue handle, struct Queue* spare, bool is_changed,
                                       const cl_queue_properties* asked, size_t asked_count) {
    if (handle == NULL) {
        free(spare);
        return NULL;
    }
    struct Queue* queue = add_queue(handle, spare);
    if (queue == NULL) return handle;
    queue->announced_in = 0;
    queue->hides_profiling = is_changed;
    queue->asked_count = is_changed ? asked_count : 0;
    copy_bytes(queue->asked, asked, queue->asked_count * sizeof *asked);
    if (is_changed) __atomic_store_n(&hides_any, true, __ATOMIC_RELAXED);
    return handle;
}

// Where the driver refuses profiling, the program gets the answer to its own request.
static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties flags, cl_int* status) {
    struct Queue* spare = malloc(sizeof *spare);
    cl_command_queue handle = NULL;
    if (spare != NULL && (flags & CL_QUEUE_PROFILING_ENABLE) == 0)
        handle = next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
    const bool is_changed = handle != NULL;
    if (!is_changed) handle = next.clCreateCommandQueue(context, device, flags, status);
    return note_new_queue(handle, spare, is_changed, NULL, 0);
}

// False where it has profiling already, is a queue for the device's own use, or is too long.
static bool add_profiling(const cl_queue_properties* asked, size_t* count, cl_queue_properties* changed) {
    size_t flags_at = SIZE_MAX;
    size_t end = 0;
    for (; asked != NULL && asked[end] != 0; end += 2) {
        if (end + 5 > MOST_QUEUE_PROPERTIES) return false;
        if (asked[end] == CL_QUEUE_PROPERTIES) flags_at = end + 1;
        changed[end] = asked[end];
        changed[end + 1] = asked[end + 1];
    }
    *count = asked != NULL ? end + 1 : 0;
    if (flags_at == SIZE_MAX) {
        changed[end++] = CL_QUEUE_PROPERTIES;
        changed[flags_at = end++] = 0;
    }
    changed[end] = 0;
    if ((changed[flags_at] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) != 0) return false;
    changed[flags_at] |= CL_QUEUE_PROFILING_ENABLE;
    return true;
}

static cl_command_queue create_queue_from_list(cl_context context, cl_device_id device,
                                               const cl_queue_properties* asked, cl_int* status) {
    struct Queue* spare = malloc(sizeof *spare);
    cl_queue_properties changed[MOST_QUEUE_PROPERTIES];
    size_t count = 0;
    cl_command_queue handle = NULL;
    if (spare != NULL && add_profiling(asked, &count, changed))
        handle = next.clCreateCommandQueueWithProperties(context, device, changed, status);
    const bool is_changed = handle != NULL;
    if (!is_changed) handle = next.clCreateCommandQueueWithProperties(context, device, asked, status);
    return note_new_queue(handle, spare, is_changed, asked, count);
}

static bool hides_profiling(cl_command_queue handle) {
    const struct Queue* queue = find_queue(handle);
    return queue != NULL && queue->hides_profiling;
}

static cl_int describe_queue(cl_command_queue handle, cl_command_queue_info name, size_t room, void* value,
                             size_t* bytes) {
    const bool hides = hides_profiling(handle);
    if (hides && name == CL_QUEUE_PROPERTIES_ARRAY) {
        const struct Queue* queue = find_queue(handle);
        size_t size = 0;
        const cl_int status = next.clGetCommandQueueInfo(handle, name, 0, NULL, &size);
        if (status != CL_SUCCESS) return status;
        size = queue->asked_count * sizeof *queue->asked;
        if (value != NULL && room < size) return CL_INVALID_VALUE;
        if (value != NULL) copy_bytes(value, queue->asked, size);
        if (bytes != NULL) *bytes = size;
        return CL_SUCCESS;
    }
    const cl_int status = next.clGetCommandQueueInfo(handle, name, room, value, bytes);
    if (hides && name == CL_QUEUE_PROPERTIES && status == CL_SUCCESS && value != NULL)
        *(cl_command_queue_properties*)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

// Of OpenCL 1.0. Where the program turns profiling off, its commands have no times.
static cl_int change_queue(cl_command_queue handle, cl_command_queue_properties flags, cl_bool turns_on,
                           cl_command_queue_properties* former) {
    const cl_int status = next.clSetCommandQueueProperty(handle, flags, turns_on, former);
    if (status != CL_SUCCESS || !hides_profiling(handle)) return status;
    if (former != NULL) *former &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    if ((flags & CL_QUEUE_PROFILING_ENABLE) != 0) find_queue(handle)->hides_profiling = false;
    return status;
}

// The layer's references to events keep their queue and context alive.
static cl_int release_queue(cl_command_queue handle) {
    struct Queue* queue = find_queue(handle);
    if (queue != NULL) collect_ended(queue, GLANCE);
    return next.clReleaseCommandQueue(handle);
}

static cl_int release_context(cl_context context) {
    collect_ended(NULL, GLANCE);
    return next.clReleaseContext(context);
}

static cl_int finish(cl_command_queue handle) {
    struct Call call = {"clFinish", SEPIA_OPENCL_WAIT, .blocks = true};
    begin_call(&call, handle);
    return end_call(&call, next.clFinish(handle));
}

struct Queue* announced_queue(cl_command_queue handle) {
    struct Queue* queue = find_queue(handle);
    const uint32_t generation = sepia_guest.forks + 1;
    if (queue != NULL && __atomic_load_n(&queue->announced_in, __ATOMIC_ACQUIRE) == generation) return queue;

    cl_device_id device = NULL;
    cl_command_queue_properties flags = 0;
    if (next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL) !=
        CL_SUCCESS)
        return NULL;
    // An extension's function has made it.
    if (queue == NULL && (queue = add_queue(handle, malloc(sizeof *queue))) == NULL) return NULL;
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    queue->is_out_of_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    struct {
        struct SepiaOpenclQueue head;
        char name[SEPIA_OPENCL_LONGEST_NAME];
    } record = {{(uint64_t)device, queue->number}};
    next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof record.name, record.name, NULL);
    const size_t bytes = sizeof record.head + strnlen(record.name, sizeof record.name);
    if (send_small(SEPIA_OPENCL_QUEUE, sepia_now(), &record, (uint32_t)bytes))
        __atomic_store_n(&queue->announced_in, generation, __ATOMIC_RELEASE);
    return queue;
}

bool hides_times_of(cl_event event) {
    cl_command_queue handle = NULL;
    return __atomic_load_n(&hides_any, __ATOMIC_RELAXED) &&
           next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL) ==
               CL_SUCCESS &&
           hides_profiling(handle);
}

void add_queue_calls(cl_icd_dispatch* table) {
    TAKE_OVER(table, clCreateCommandQueue, create_queue);
    TAKE_OVER(table, clCreateCommandQueueWithProperties, create_queue_from_list);
    TAKE_OVER(table, clGetCommandQueueInfo, describe_queue);
    TAKE_OVER(table, clSetCommandQueueProperty, change_queue);
    TAKE_OVER(table, clReleaseCommandQueue, release_queue);
    TAKE_OVER(table, clReleaseContext, release_context);
    TAKE_OVER(table, clFinish, finish);
}
