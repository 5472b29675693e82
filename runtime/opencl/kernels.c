// The calls that queue kernels.
#include <stdlib.h>

#include "runtime/opencl/layer.h"

// Whatever lies on the stack is copied with it, so a long name goes on the heap.
struct KernelName {
    char usual[96];
    char* longer;
};

static const char* name_of(cl_kernel kernel, struct KernelName* name) {
    size_t bytes = 0;
    name->longer = NULL;
    if (!is_tracing() || next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &bytes) != CL_SUCCESS)
        return "[unknown kernel]";
    char* text = bytes < sizeof name->usual ? name->usual : (name->longer = malloc(bytes + 1));
    if (text == NULL ||
        next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, bytes, text, NULL) != CL_SUCCESS)
        return "[unknown kernel]";
    text[bytes] = '\0';
    return text;
}

static cl_int run_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offsets,
                        const size_t* sizes, const size_t* group_sizes, cl_uint count,
                        const cl_event* awaited, cl_event* event) {
    struct KernelName name;
    struct Call call = {name_of(kernel, &name), SEPIA_OPENCL_KERNEL, sizes != NULL && dimensions <= 3};
    for (cl_uint index = 0; call.amount != 0 && index < dimensions; ++index) call.amount *= sizes[index];
    event = begin_command(&call, queue, event);
    free(name.longer);
    return end_call(&call, next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offsets, sizes, group_sizes,
                                                       count, awaited, event));
}

static cl_int run_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* awaited,
                       cl_event* event) {
    struct KernelName name;
    struct Call call = {name_of(kernel, &name), SEPIA_OPENCL_KERNEL, 1};
    event = begin_command(&call, queue, event);
    free(name.longer);
    return end_call(&call, next.clEnqueueTask(queue, kernel, count, awaited, event));
}

static cl_int run_native(cl_command_queue queue, void(CL_CALLBACK* function)(void*), void* arguments,
                         size_t bytes, cl_uint buffer_count, const cl_mem* buffers, const void** places,
                         cl_uint count, const cl_event* awaited, cl_event* event) {
    struct Call call = {"[native kernel]", SEPIA_OPENCL_KERNEL, 1};
    event = begin_command(&call, queue, event);
    return end_call(&call, next.clEnqueueNativeKernel(queue, function, arguments, bytes, buffer_count,
                                                      buffers, places, count, awaited, event));
}

void add_kernel_calls(cl_icd_dispatch* table) {
    TAKE_OVER(table, clEnqueueNDRangeKernel, run_range);
    TAKE_OVER(table, clEnqueueTask, run_task);
    TAKE_OVER(table, clEnqueueNativeKernel, run_native);
}
