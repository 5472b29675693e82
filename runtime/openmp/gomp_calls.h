// The functions of libgomp that the shim stands in front of, each with its version, and those that it calls.
#pragma once

// What follows the body, its data and the number of threads: as parameters, and as arguments.
#define NOTHING_MORE (), ()
#define FLAGS (, unsigned flags), (, flags)
#define COUNT (, unsigned count), (, count)
#define COUNT_FLAGS (, unsigned count, unsigned flags), (, count, flags)
#define LOOP (, long from, long to, long step), (, from, to, step)
#define LOOP_FLAGS (, long from, long to, long step, unsigned flags), (, from, to, step, flags)
#define CHUNKS (, long from, long to, long step, long chunk), (, from, to, step, chunk)
#define CHUNKS_FLAGS \
    (, long from, long to, long step, long chunk, unsigned flags), (, from, to, step, chunk, flags)

#define REGION_CALLS(X)                                                  \
    X(GOMP_parallel, "GOMP_4.0", FLAGS)                                  \
    X(GOMP_parallel_sections, "GOMP_4.0", COUNT_FLAGS)                   \
    X(GOMP_parallel_loop_static, "GOMP_4.0", CHUNKS_FLAGS)               \
    X(GOMP_parallel_loop_dynamic, "GOMP_4.0", CHUNKS_FLAGS)              \
    X(GOMP_parallel_loop_guided, "GOMP_4.0", CHUNKS_FLAGS)               \
    X(GOMP_parallel_loop_runtime, "GOMP_4.0", LOOP_FLAGS)                \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, "GOMP_4.5", CHUNKS_FLAGS) \
    X(GOMP_parallel_loop_nonmonotonic_guided, "GOMP_4.5", CHUNKS_FLAGS)  \
    X(GOMP_parallel_loop_nonmonotonic_runtime, "GOMP_5.0", LOOP_FLAGS)   \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, "GOMP_5.0", LOOP_FLAGS)

// Of GCC before 4.9. The caller then runs the body itself, and calls GOMP_parallel_end.
#define START_CALLS(X)                                      \
    X(GOMP_parallel_start, "GOMP_1.0", NOTHING_MORE)        \
    X(GOMP_parallel_sections_start, "GOMP_1.0", COUNT)      \
    X(GOMP_parallel_loop_static_start, "GOMP_1.0", CHUNKS)  \
    X(GOMP_parallel_loop_dynamic_start, "GOMP_1.0", CHUNKS) \
    X(GOMP_parallel_loop_guided_start, "GOMP_1.0", CHUNKS)  \
    X(GOMP_parallel_loop_runtime_start, "GOMP_1.0", LOOP)

// None has more than one parameter, or returns more than a register.
#define WAIT_CALLS(X)                                             \
    X(GOMP_barrier, "GOMP_1.0", SEPIA_OPENMP_BARRIER)             \
    X(GOMP_barrier_cancel, "GOMP_4.0", SEPIA_OPENMP_BARRIER)      \
    X(GOMP_loop_end, "GOMP_1.0", SEPIA_OPENMP_BARRIER)            \
    X(GOMP_loop_end_cancel, "GOMP_4.0", SEPIA_OPENMP_BARRIER)     \
    X(GOMP_sections_end, "GOMP_1.0", SEPIA_OPENMP_BARRIER)        \
    X(GOMP_sections_end_cancel, "GOMP_4.0", SEPIA_OPENMP_BARRIER) \
    X(GOMP_single_copy_start, "GOMP_1.0", SEPIA_OPENMP_BARRIER)   \
    X(GOMP_single_copy_end, "GOMP_1.0", SEPIA_OPENMP_BARRIER)     \
    X(GOMP_taskwait, "GOMP_2.0", SEPIA_OPENMP_TASKWAIT)           \
    X(GOMP_taskwait_depend, "GOMP_5.0", SEPIA_OPENMP_TASKWAIT)    \
    X(GOMP_taskgroup_end, "GOMP_4.0", SEPIA_OPENMP_TASKWAIT)

// Likewise. The last is the function that takes the lock only if it is free.
#define LOCK_CALLS(X)                                                           \
    X(GOMP_critical_start, "GOMP_1.0", SEPIA_OPENMP_CRITICAL, CALLS)            \
    X(GOMP_critical_name_start, "GOMP_1.0", SEPIA_OPENMP_CRITICAL, CALLS)       \
    X(GOMP_atomic_start, "GOMP_1.0", SEPIA_OPENMP_ATOMIC, CALLS)                \
    X(GOMP_ordered_start, "GOMP_1.0", SEPIA_OPENMP_ORDERED, CALLS)              \
    X(omp_set_lock, "OMP_3.0", SEPIA_OPENMP_LOCK, CALL_omp_test_lock)           \
    X(omp_set_lock_, "OMP_3.0", SEPIA_OPENMP_LOCK, CALL_omp_test_lock_)         \
    X(omp_set_nest_lock, "OMP_3.0", SEPIA_OPENMP_LOCK, CALL_omp_test_nest_lock) \
    X(omp_set_nest_lock_, "OMP_3.0", SEPIA_OPENMP_LOCK, CALL_omp_test_nest_lock_)

#define OTHER_CALLS(X)            \
    X(GOMP_parallel_reductions, ) \
    X(GOMP_parallel_end, )        \
    X(GOMP_task, )                \
    X(GOMP_taskloop, )            \
    X(GOMP_taskloop_ull, )        \
    X(omp_get_num_threads, )      \
    X(omp_test_lock, )            \
    X(omp_test_lock_, )           \
    X(omp_test_nest_lock, )       \
    X(omp_test_nest_lock_, )

#define ALL_CALLS(X) REGION_CALLS(X) START_CALLS(X) WAIT_CALLS(X) LOCK_CALLS(X) OTHER_CALLS(X)

#define AS_ENUMERATOR(name, ...) CALL_##name,
enum Call { ALL_CALLS(AS_ENUMERATOR) CALLS };

// Exports wrap_NAME as NAME, in a version that is not the default. Only code that was linked with libgomp is
// then bound to it: dlsym, weak references and callers of other runtimes find what they would have found.
#define STAND_IN(name, version) __asm__(".symver wrap_" #name ", " #name "@" version)
