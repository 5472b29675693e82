// Follows libgomp's parallel regions, by giving it a body that times the program's.
#include "runtime/interpose/next.h"
#include "runtime/openmp/constructs.h"
#include "runtime/openmp/gomp_runtimes.h"

#define SPREAD(...) __VA_ARGS__

typedef void (*Body)(void*);

static void begin_own_work(struct Thread* thread, struct Instance* instance) {
    begin_work(thread, instance,
               (uint32_t)((int (*)(void))instance->runtime->calls[CALL_omp_get_num_threads])());
}

static void run_body(void* given) {
    struct Instance* instance = given;
    struct Thread* thread = own_thread();
    latest_runtime = instance->runtime;
    if (thread != NULL) begin_own_work(thread, instance);
    instance->body(instance->data);
    if (thread != NULL) end_work(thread, instance);
}

// Null where it is not followed. The body stands for the region, as its call may have been a jump.
static struct Instance* begin_gomp_region(const struct Runtime* runtime, Body body, void* data) {
    struct Thread* thread = runtime->has_ompt ? NULL : own_thread();
    struct Instance* instance = thread != NULL ? begin_region(thread, (uint64_t)body) : NULL;
    if (instance == NULL) return NULL;
    instance->body = body;
    instance->data = data;
    instance->runtime = runtime;
    return instance;
}

#define WRAP_REGION_WITH(name, version, parameters, arguments)                             \
    STAND_IN(name, version);                                                               \
    EXPORTED void wrap_##name(Body body, void* data, unsigned threads SPREAD parameters) { \
        const struct Runtime* runtime = runtime_of(body);                                  \
        __typeof__(wrap_##name)* next = runtime->calls[CALL_##name];                       \
        struct Instance* instance = begin_gomp_region(runtime, body, data);                \
        if (instance == NULL) return next(body, data, threads SPREAD arguments);           \
        next(run_body, instance, threads SPREAD arguments);                                \
        end_region(own_record, instance);                                                  \
    }
#define WRAP_REGION(...) WRAP_REGION_WITH(__VA_ARGS__)
REGION_CALLS(WRAP_REGION)

// libgomp reads the first word of this region's data.
struct WithReductions {
    void* reductions;
    struct Instance* instance;
};

static void run_reducing_body(void* given) {
    run_body(((const struct WithReductions*)given)->instance);
}

STAND_IN(GOMP_parallel_reductions, "GOMP_5.0");
EXPORTED unsigned wrap_GOMP_parallel_reductions(Body body, void* data, unsigned threads, unsigned flags) {
    const struct Runtime* runtime = runtime_of(body);
    __typeof__(wrap_GOMP_parallel_reductions)* next = runtime->calls[CALL_GOMP_parallel_reductions];
    struct Instance* instance = begin_gomp_region(runtime, body, data);
    if (instance == NULL) return next(body, data, threads, flags);
    struct WithReductions own = {*(void**)data, instance};
    const unsigned team = next(run_reducing_body, &own, threads, flags);
    end_region(own_record, instance);
    return team;
}

#define WRAP_START_WITH(name, version, parameters, arguments)                              \
    STAND_IN(name, version);                                                               \
    EXPORTED void wrap_##name(Body body, void* data, unsigned threads SPREAD parameters) { \
        const struct Runtime* runtime = runtime_of(body);                                  \
        __typeof__(wrap_##name)* next = runtime->calls[CALL_##name];                       \
        struct Instance* instance = begin_gomp_region(runtime, body, data);                \
        if (instance == NULL && own_record != NULL) ++own_record->unkept_regions;          \
        if (instance == NULL) return next(body, data, threads SPREAD arguments);           \
        next(run_body, instance, threads SPREAD arguments);                                \
        begin_own_work(own_record, instance);                                              \
    }
#define WRAP_START(...) WRAP_START_WITH(__VA_ARGS__)
START_CALLS(WRAP_START)

STAND_IN(GOMP_parallel_end, "GOMP_1.0");
EXPORTED void wrap_GOMP_parallel_end(void) {
    struct Thread* thread = own_record;
    // LLVM's runtime may have told of the region before this thread had a record.
    if (thread == NULL || thread->instance_count == 0 || thread->unkept_regions != 0 ||
        thread->instances[thread->instance_count - 1].runtime == NULL) {
        if (thread != NULL && thread->unkept_regions != 0) --thread->unkept_regions;
        return ((void (*)(void))runtime_of(__builtin_return_address(0))->calls[CALL_GOMP_parallel_end])();
    }
    struct Instance* instance = &thread->instances[thread->instance_count - 1];
    end_work(thread, instance);
    ((void (*)(void))instance->runtime->calls[CALL_GOMP_parallel_end])();
    end_region(thread, instance);
}
