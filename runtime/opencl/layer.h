// An OpenCL layer: the ICD loader, linked or opened at run time, passes every call of the program through it.
//
// A driver may hold an event's lock while it runs the program's callback, and that callback may wait for
// anything. So no lock of the layer is held over a call of the driver, and an event that has a callback is
// never asked for its status.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

#include "runtime/guest/guest.h"
#include "runtime/opencl/messages.h"

#pragma GCC visibility push(hidden)

// The next layer's functions, or the loader's.
extern cl_icd_dispatch next;

// Each file adds its own functions to the layer's table.
#define TAKE_OVER(table, name, function) (table)->name = next.name != NULL ? (function) : NULL
void add_queue_calls(cl_icd_dispatch* table);
void add_event_calls(cl_icd_dispatch* table);
void add_kernel_calls(cl_icd_dispatch* table);
void add_transfer_calls(cl_icd_dispatch* table);

// For the lists in this file. It is held for a few instructions.
void lock_lists(void);
void unlock_lists(void);

// Queues

enum { MOST_QUEUE_PROPERTIES = 32 };

struct Pending;

// It is never freed, as the program's events may outlive its queue. A new queue at the same address takes it.
struct Queue {
    cl_command_queue handle;
    struct Queue* next_in_bucket;
    uint64_t number;
    uint32_t announced_in;  // 1 more than sepia_guest.forks then; 0 for not yet.
    bool is_out_of_order;
    bool hides_profiling;  // The program did not ask for it.
    size_t asked_count;    // Of the program's own list of properties, with its end.
    cl_queue_properties asked[MOST_QUEUE_PROPERTIES];

    // Its commands that have not been seen to end, the oldest first.
    struct Pending* first;
    struct Pending* last;
    uint32_t added;  // Since they were last looked at.
    bool is_listed;  // Among the queues that have some.
    struct Queue* next_listed;
};

// Null for a handle that is no queue. The collector then knows its number.
struct Queue* announced_queue(cl_command_queue handle);
// Whether the program believes that the event has no times.
bool hides_times_of(cl_event event);

// Calls

struct Call {
    const char* name;
    enum SepiaOpenclKind kind;
    uint64_t amount;
    bool blocks;
    const void* unmapped;
    const void* mapped;

    // begin_call sets the rest.
    uint64_t id;  // 0 for one that is not recorded.
    uint64_t began;
    struct Queue* queue;
    cl_event* event;
    cl_event own_event;
};

static inline bool is_tracing(void) {
    return sepia_is_recording() && !sepia_is_paused();
}

// `queue` may be null.
void begin_call(struct Call* call, cl_command_queue queue);
// Returns where the driver is to put the command's event: `wanted`, unless that is null.
cl_event* begin_command(struct Call* call, cl_command_queue queue, cl_event* wanted);
// Ends either, and returns `status`.
cl_int end_call(struct Call* call, cl_int status);

bool send_small(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes);

// Pending commands

// It takes over a reference to the event.
void watch_command(struct Queue* queue, cl_event event, uint64_t id, uint64_t now);

enum Look {
    GLANCE,       // Up to the first that still runs.
    LAST_SEARCH,  // At each one, at the exit. Nothing is released, which could tear the driver down.
};

// Sends the times of those that have ended. For a null queue, those of every queue.
void collect_ended(struct Queue* queue, enum Look look);

// Leaves the event, if it is watched, to a callback of the layer's.
void stop_polling(cl_event event);

void forget_parents_commands(void);

// Whether this thread is in one of the program's callbacks for an event.
bool is_in_callback(void);

#pragma GCC visibility pop
