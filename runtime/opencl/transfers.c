// The calls that queue transfers, each with its direction and its bytes.
#include "runtime/opencl/layer.h"

static uint64_t volume(const size_t* region) {
    return region != NULL ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t* region) {
    size_t element = 0;
    if (is_tracing()) next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume(region);
}

static uint64_t object_bytes(cl_uint count, const cl_mem* objects) {
    uint64_t sum = 0;
    for (cl_uint index = 0; is_tracing() && objects != NULL && index < count; ++index) {
        size_t bytes = 0;
        next.clGetMemObjectInfo(objects[index], CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
        sum += bytes;
    }
    return sum;
}

static uint64_t sum_of(cl_uint count, const size_t* sizes) {
    uint64_t sum = 0;
    for (cl_uint index = 0; sizes != NULL && index < count; ++index) sum += sizes[index];
    return sum;
}

#define UNPACKED(...) __VA_ARGS__

// Each takes a queue first, and the events last. Between those are its `parameters`.
#define TRANSFERS(X)                                                                                         \
    X(ReadBuffer, TO_HOST, (bytes, blocks), (buffer, blocks, offset, bytes, host),                           \
      (cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes, void* host))                              \
    X(WriteBuffer, TO_DEVICE, (bytes, blocks), (buffer, blocks, offset, bytes, host),                        \
      (cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes, const void* host))                        \
    X(CopyBuffer, ON_DEVICE, (bytes), (from, to, from_offset, to_offset, bytes),                             \
      (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t bytes))                          \
    X(FillBuffer, ON_DEVICE, (bytes), (buffer, pattern, pattern_bytes, offset, bytes),                       \
      (cl_mem buffer, const void* pattern, size_t pattern_bytes, size_t offset, size_t bytes))               \
    X(ReadBufferRect, TO_HOST, (volume(region), blocks),                                                     \
      (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host),                 \
      (cl_mem buffer, cl_bool blocks, const size_t* origin, const size_t* host_origin, const size_t* region, \
       size_t row, size_t slice, size_t host_row, size_t host_slice, void* host))                            \
    X(WriteBufferRect, TO_DEVICE, (volume(region), blocks),                                                  \
      (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host),                 \
      (cl_mem buffer, cl_bool blocks, const size_t* origin, const size_t* host_origin, const size_t* region, \
       size_t row, size_t slice, size_t host_row, size_t host_slice, const void* host))                      \
    X(CopyBufferRect, ON_DEVICE, (volume(region)),                                                           \
      (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice),                    \
      (cl_mem from, cl_mem to, const size_t* from_origin, const size_t* to_origin, const size_t* region,     \
       size_t from_row, size_t from_slice, size_t to_row, size_t to_slice))                                  \
    X(ReadImage, TO_HOST, (image_bytes(image, region), blocks),                                              \
      (image, blocks, origin, region, row, slice, host),                                                     \
      (cl_mem image, cl_bool blocks, const size_t* origin, const size_t* region, size_t row, size_t slice,   \
       void* host))                                                                                          \
    X(WriteImage, TO_DEVICE, (image_bytes(image, region), blocks),                                           \
      (image, blocks, origin, region, row, slice, host),                                                     \
      (cl_mem image, cl_bool blocks, const size_t* origin, const size_t* region, size_t row, size_t slice,   \
       const void* host))                                                                                    \
    X(CopyImage, ON_DEVICE, (image_bytes(from, region)), (from, to, from_origin, to_origin, region),         \
      (cl_mem from, cl_mem to, const size_t* from_origin, const size_t* to_origin, const size_t* region))    \
    X(FillImage, ON_DEVICE, (image_bytes(image, region)), (image, colour, origin, region),                   \
      (cl_mem image, const void* colour, const size_t origin[3], const size_t region[3]))                    \
    X(CopyImageToBuffer, ON_DEVICE, (image_bytes(image, region)), (image, buffer, origin, region, offset),   \
      (cl_mem image, cl_mem buffer, const size_t* origin, const size_t* region, size_t offset))              \
    X(CopyBufferToImage, ON_DEVICE, (image_bytes(image, region)), (buffer, image, offset, origin, region),   \
      (cl_mem buffer, cl_mem image, size_t offset, const size_t* origin, const size_t* region))              \
    X(UnmapMemObject, SHARED, (.unmapped = host), (object, host), (cl_mem object, void* host))               \
    X(MigrateMemObjects, SHARED, (object_bytes(number, objects)), (number, objects, flags),                  \
      (cl_uint number, const cl_mem* objects, cl_mem_migration_flags flags))                                 \
    X(SVMMemcpy, SHARED, (bytes, blocks), (blocks, to, from, bytes),                                         \
      (cl_bool blocks, void* to, const void* from, size_t bytes))                                            \
    X(SVMMemFill, SHARED, (bytes), (to, pattern, pattern_bytes, bytes),                                      \
      (void* to, const void* pattern, size_t pattern_bytes, size_t bytes))                                   \
    X(SVMMap, SHARED, (bytes, blocks, .mapped = host), (blocks, flags, host, bytes),                         \
      (cl_bool blocks, cl_map_flags flags, void* host, size_t bytes))                                        \
    X(SVMUnmap, SHARED, (.unmapped = host), (host), (void* host))                                            \
    X(SVMMigrateMem, SHARED, (sum_of(number, sizes)), (number, places, sizes, flags),                        \
      (cl_uint number, const void** places, const size_t* sizes, cl_mem_migration_flags flags))

#define DEFINE_TRANSFER(name, kind, facts, arguments, parameters)                                       \
    static cl_int enqueue##name(cl_command_queue queue, UNPACKED parameters, cl_uint count,             \
                                const cl_event* awaited, cl_event* event) {                             \
        struct Call call = {"clEnqueue" #name, SEPIA_OPENCL_##kind, UNPACKED facts};                    \
        event = begin_command(&call, queue, event);                                                     \
        return end_call(&call, next.clEnqueue##name(queue, UNPACKED arguments, count, awaited, event)); \
    }

TRANSFERS(DEFINE_TRANSFER)  // NOLINT(bugprone-macro-parentheses)

static void* end_mapping(struct Call* call, void* mapped, const cl_int* status) {
    call->mapped = mapped;
    end_call(call, *status);
    return mapped;
}

static void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t bytes, cl_uint count, const cl_event* awaited, cl_event* event,
                        cl_int* status) {
    struct Call call = {"clEnqueueMapBuffer", SEPIA_OPENCL_SHARED, bytes, blocks};
    cl_int own_status = CL_SUCCESS;
    if (status == NULL) status = &own_status;
    event = begin_command(&call, queue, event);
    return end_mapping(
        &call,
        next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, bytes, count, awaited, event, status),
        status);
}

static void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                       const size_t* origin, const size_t* region, size_t* row, size_t* slice, cl_uint count,
                       const cl_event* awaited, cl_event* event, cl_int* status) {
    struct Call call = {"clEnqueueMapImage", SEPIA_OPENCL_SHARED, image_bytes(image, region), blocks};
    cl_int own_status = CL_SUCCESS;
    if (status == NULL) status = &own_status;
    event = begin_command(&call, queue, event);
    return end_mapping(&call,
                       next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice, count,
                                              awaited, event, status),
                       status);
}

#define ADD_TRANSFER(name, ...) TAKE_OVER(table, clEnqueue##name, enqueue##name);

void add_transfer_calls(cl_icd_dispatch* table) {
    TRANSFERS(ADD_TRANSFER)
    TAKE_OVER(table, clEnqueueMapBuffer, map_buffer);
    TAKE_OVER(table, clEnqueueMapImage, map_image);
}
