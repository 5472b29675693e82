// Queues once each kind of command that offload.c does not, and prints a sum of what they moved.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { BYTES = 4096 };

#define ENQUEUE(what, ...) \
    (clEnqueue##what(queue, __VA_ARGS__, 0, NULL, NULL) == CL_SUCCESS ? (void)0 : (puts(#what), exit(1)))

static unsigned char host[BYTES];
static unsigned sum;

static void add_up(const unsigned char* bytes) {
    for (int index = 0; index < 64; ++index) sum = sum * 31 + bytes[index];
}

static void CL_CALLBACK native(void* unused) {
    (void)unused;
    ++sum;
}

static void use_images(cl_context context, cl_command_queue queue, cl_mem buffer) {
    const size_t origin[3] = {0, 0, 0};
    const size_t corner[3] = {1, 2, 0};
    const cl_uint colour[4] = {1, 2, 3, 4};
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem one = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    cl_mem other = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    size_t row = 0;
    ENQUEUE(FillImage, one, colour, origin, ((size_t[]){16, 16, 1}));
    ENQUEUE(CopyBufferToImage, buffer, one, 8, corner, ((size_t[]){5, 5, 1}));
    ENQUEUE(CopyImage, one, other, corner, origin, ((size_t[]){6, 6, 1}));
    ENQUEUE(CopyImageToBuffer, other, buffer, origin, ((size_t[]){3, 3, 1}), 4);
    ENQUEUE(ReadImage, other, CL_TRUE, origin, ((size_t[]){4, 4, 1}), 0, 0, host);
    add_up(host);
    add_up(clEnqueueMapImage(queue, one, CL_TRUE, CL_MAP_READ, origin, (size_t[]){16, 2, 1}, &row, NULL, 0,
                             NULL, NULL, NULL));
}

static void use_shared_memory(cl_context context, cl_command_queue queue) {
    unsigned char* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    ENQUEUE(SVMMemFill, shared, host, 2, 1024);
    ENQUEUE(SVMMemcpy, CL_FALSE, shared, host + 8, 33);
    ENQUEUE(SVMMigrateMem, 1, (const void**)&shared, (size_t[]){512}, 0);
    ENQUEUE(SVMMap, CL_TRUE, CL_MAP_READ, shared, 256);
    add_up(shared);
    ENQUEUE(SVMUnmap, shared);
}

int main(void) {
    const size_t origin[3] = {0, 0, 0};
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    for (int index = 0; index < BYTES; ++index) host[index] = (unsigned char)index;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
    cl_mem spare = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES / 2, host, NULL);
    use_images(context, queue, buffer);
    ENQUEUE(MigrateMemObjects, 2, ((cl_mem[]){buffer, spare}), 0);
    ENQUEUE(CopyBufferRect, buffer, spare, ((size_t[]){1, 1, 0}), origin, ((size_t[]){7, 3, 2}), 10, 50, 8,
            40);
    ENQUEUE(ReadBufferRect, spare, CL_TRUE, origin, ((size_t[]){2, 0, 0}), ((size_t[]){5, 2, 2}), 8, 40, 9,
            27, host);
    add_up(host);
    use_shared_memory(context, queue);
    ENQUEUE(NativeKernel, native, NULL, 0, 0, NULL, NULL);
    clFinish(queue);
    clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueCommandBufferKHR");
    printf("sum %u\n", sum);
    return 0;
}
