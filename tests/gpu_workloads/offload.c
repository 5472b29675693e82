// OpenCL programs with known commands. Usage: offload MODE [ARGUMENT]. Each prints lines of a name and a
// number.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workloads/burn.h"

enum { ITEMS = 1 << 20, BYTES = 4 * ITEMS, SIDE = 64 };

static const char* source =
    "kernel void stir(global uint* data, uint rounds) {"
    "    uint value = data[get_global_id(0)];"
    "    for (uint round = 0; round < rounds; ++round) value = value * 1664525u + (value >> 7);"
    "    data[get_global_id(0)] = value;"
    "}"
    "kernel void bump(global uint* data) { data[get_global_id(0)] += 1; }";

static cl_int status;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static cl_kernel stir, bump;
static unsigned host[ITEMS];

#define CHECK(call) ((call) == CL_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(1)))

// With `is_timed`, each command gets an event, and its time is printed under its name.
static bool is_timed;
static struct {
    const char* name;
    cl_event event;
} events[100];
static size_t event_count;

static cl_event* event_for(const char* name) {
    if (!is_timed) return NULL;
    events[event_count].name = name;
    return &events[event_count++].event;
}

#define ENQUEUE(what, ...) CHECK(clEnqueue##what(queue, __VA_ARGS__, 0, NULL, event_for("clEnqueue" #what)))

static void open_device(cl_command_queue_properties flags) {
    cl_platform_id platform = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    queue = clCreateCommandQueue(context, device, flags, &status);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    CHECK(status);
}

KEPT static void build_kernels(void) {
    const cl_uint rounds = 100;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    stir = clCreateKernel(program, "stir", &status);
    bump = clCreateKernel(program, "bump", &status);
    CHECK(clSetKernelArg(stir, 0, sizeof(cl_mem), &buffer));
    CHECK(clSetKernelArg(stir, 1, sizeof rounds, &rounds));
    CHECK(clSetKernelArg(bump, 0, sizeof(cl_mem), &buffer));
}

ALWAYS_INLINE void launch(cl_kernel kernel, const char* name, size_t items) {
    const size_t group = 64;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, event_for(name)));
}

KEPT static void upload(void) {
    for (int count = 0; count < 3; ++count) ENQUEUE(WriteBuffer, buffer, CL_FALSE, 0, BYTES, host);
}

KEPT static void stir_all(int times) {
    while (times-- > 0) launch(stir, "stir", ITEMS / 8);
}

KEPT static void first_pass(void) {
    stir_all(3);
    STAY();
}

KEPT static void second_pass(void) {
    stir_all(1);
    for (int count = 0; count < 20; ++count) launch(bump, "bump", ITEMS);
}

KEPT static double await_device(void) {
    const double start = monotonic_seconds();
    CHECK(clFinish(queue));
    return monotonic_seconds() - start;
}

KEPT static double prepare_input(void) {
    const double start = monotonic_seconds();
    burn(0.3);
    return monotonic_seconds() - start;
}

KEPT static void other_transfers(void) {
    const size_t origin[3] = {0, 0, 0};
    const size_t rectangle[3] = {100, 7, 3};
    const size_t square[3] = {SIDE, SIDE, 1};
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status);
    cl_mem spare = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    ENQUEUE(FillBuffer, spare, host, 4, 0, 4096);
    ENQUEUE(CopyBuffer, buffer, spare, 0, 0, BYTES / 2);
    ENQUEUE(WriteBufferRect, spare, CL_FALSE, origin, origin, rectangle, 0, 0, 0, 0, host);
    ENQUEUE(WriteImage, image, CL_FALSE, origin, square, 0, 0, host);
    void* mapped = clEnqueueMapBuffer(queue, spare, CL_TRUE, CL_MAP_READ, 0, 12345, 0, NULL,
                                      event_for("clEnqueueMapBuffer"), NULL);
    ENQUEUE(UnmapMemObject, spare, mapped);
}

static void known(bool with_profiling) {
    is_timed = with_profiling;
    open_device(is_timed ? CL_QUEUE_PROFILING_ENABLE : 0);
    build_kernels();
    for (unsigned index = 0; index < ITEMS; ++index) host[index] = index;
    upload();
    first_pass();
    double waited = await_device();
    printf("idle %.9f\n", prepare_input());
    second_pass();
    waited += await_device();
    other_transfers();
    ENQUEUE(ReadBuffer, buffer, CL_TRUE, 0, BYTES, host);
    printf("waited %.9f\nanswer %u\n", waited, host[1] ^ host[ITEMS / 8 - 1] ^ host[ITEMS - 1]);
    for (size_t index = 0; index < event_count; ++index) {
        cl_ulong start = 0;
        cl_ulong end = 0;
        CHECK(clGetEventProfilingInfo(events[index].event, CL_PROFILING_COMMAND_START, 8, &start, NULL));
        CHECK(clGetEventProfilingInfo(events[index].event, CL_PROFILING_COMMAND_END, 8, &end, NULL));
        printf("%s %.9f\n", events[index].name, (double)(end - start) / 1e9);
    }
}

static void fill(cl_command_queue on, cl_event after, cl_event* event) {
    CHECK(
        clEnqueueFillBuffer(on, buffer, host, 4, 0, 64, after != NULL, after != NULL ? &after : NULL, event));
}

static cl_int ask_for_time(cl_event event) {
    cl_ulong time = 0;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
}

// All that a program can learn of a queue's profiling, which must be the same under the profiler.
static void describe(cl_command_queue one) {
    cl_command_queue_properties flags = 0;
    cl_queue_properties list[8];
    size_t bytes = 0;
    cl_event event = NULL;
    CHECK(clGetCommandQueueInfo(one, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    CHECK(clGetCommandQueueInfo(one, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    printf("flags %d\nlist %zu\n", (int)flags, bytes);
    for (size_t index = 0; index < bytes / sizeof *list; ++index) printf("item %d\n", (int)list[index]);
    fill(one, NULL, &event);
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseCommandQueue(one));
    printf("time %d\n", ask_for_time(event));
    CHECK(clReleaseEvent(event));
}

static void inspect(void) {
    const cl_queue_properties lists[][3] = {{0},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE},
                                            {12345, 1}};
    open_device(0);
    printf("refused %d\n", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES + 1, host, 0, NULL, NULL));
    describe(queue);
    describe(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    describe(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int index = 0; index < 3; ++index)
        describe(clCreateCommandQueueWithProperties(context, device, lists[index], NULL));
    clCreateCommandQueueWithProperties(context, device, lists[3], &status);
    printf("invalid %d\n", status);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t progress;

static void CL_CALLBACK on_complete(cl_event event, cl_int state, void* unused) {
    (void)unused;
    printf("state %d\ntime %d\n", state, ask_for_time(event));
    sem_post(&progress);
    pthread_mutex_lock(&lock);
    sem_post(&progress);
}

// A callback waits for a lock whose holder goes on queueing. The program then ends with no wait of OpenCL's.
static void callbacks(void) {
    cl_event event = NULL;
    open_device(0);
    sem_init(&progress, 0, 0);
    cl_event gates[2] = {clCreateUserEvent(context, NULL), clCreateUserEvent(context, NULL)};
    pthread_mutex_lock(&lock);
    fill(queue, gates[0], &event);
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_complete, NULL));
    CHECK(clSetUserEventStatus(gates[0], CL_COMPLETE));
    sem_wait(&progress);
    for (int count = 0; count < 200; ++count) fill(queue, count == 0 ? gates[1] : NULL, &event);
    pthread_mutex_unlock(&lock);
    sem_wait(&progress);
    CHECK(clSetUserEventStatus(gates[1], CL_COMPLETE));
    while (clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL) == 0 && status > 0)
        usleep(100);
    if (fork() == 0) {
        close(STDOUT_FILENO);
        exit(0);
    }
    wait(NULL);
}

KEPT static void hang(void) {
    open_device(0);
    fill(queue, NULL, NULL);
    await_device();
    fill(queue, clCreateUserEvent(context, NULL), NULL);
    printf("pid %d\n", getpid());
    fflush(stdout);
    await_device();
}

static long fills;

static void* fill_many(void* shared) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem piece = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    for (long count = 1; count <= fills; ++count) {
        cl_command_queue on = count / 100 % 2 == 0 ? own : shared;
        CHECK(clEnqueueFillBuffer(on, piece, host, 4, 0, 64, 0, NULL, NULL));
        if (count % 100 == 99) CHECK(clFinish(on));
    }
    CHECK(clFinish(own));
    CHECK(clFinish(shared));
    CHECK(clReleaseCommandQueue(own));
    return NULL;
}

// Three threads take turns between queues of their own and one that they share.
static void many(void) {
    pthread_t threads[3];
    open_device(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int index = 0; index < 3; ++index) pthread_create(&threads[index], NULL, fill_many, queue);
    for (int index = 0; index < 3; ++index) pthread_join(threads[index], NULL);
}

// For the benchmark: the seconds that a tiny command takes, with a wait after every hundred.
static void rate(void) {
    open_device(0);
    const double start = monotonic_seconds();
    for (long count = 1; count <= fills; ++count) {
        fill(queue, NULL, NULL);
        if (count % 100 == 0) CHECK(clFinish(queue));
    }
    printf("seconds %.9f\n", (monotonic_seconds() - start) / (double)fills);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    fills = argc > 2 ? atol(argv[2]) : 1;
    if (strcmp(mode, "timed") == 0 || strcmp(mode, "plain") == 0) known(*mode == 't');
    if (strcmp(mode, "inspect") == 0) inspect();
    if (strcmp(mode, "callbacks") == 0) callbacks();
    if (strcmp(mode, "hang") == 0) hang();
    if (strcmp(mode, "many") == 0) many();
    if (strcmp(mode, "rate") == 0) rate();
    return 0;
}
