// Keeps each command's event until it has ended, and sends its times. The program's own threads do that,
// after a wait and now and then between commands: a callback for every command would make drivers submit them
// singly, and one that is late is lost at the exit.
#include <stdlib.h>

#include "runtime/opencl/layer.h"

enum {
    EVENT_BUCKETS = 4093,
    // Asking for a status may flush the queue, so it is not done at every command.
    COMMANDS_BETWEEN_LOOKS = 64,
    NANOSECONDS_BETWEEN_LOOKS = 100000000,
    MISSES_OUT_OF_ORDER = 2 * COMMANDS_BETWEEN_LOOKS,
};

struct Pending {
    uint64_t id;
    cl_event key;
    cl_event event;  // Whoever swaps it for null has its reference. It stays null once a callback is set.
    struct Pending* later;
    struct Pending* next_in_bucket;
    struct Pending** link_to_it;
};

struct List {
    struct Pending* first;
    struct Pending* last;
};

static struct Pending* by_event[EVENT_BUCKETS];
static struct Queue* listed;
static uint64_t last_look;
static bool is_exit_watched;

static struct List joined(struct List front, struct List back) {
    if (front.first == NULL || back.first == NULL) return front.first != NULL ? front : back;
    front.last->later = back.first;
    return (struct List){front.first, back.last};
}

// Under the lock.
static void set_commands(struct Queue* queue, struct List list) {
    queue->first = list.first;
    queue->last = list.last;
    if (list.first == NULL || queue->is_listed) return;
    queue->is_listed = true;
    queue->next_listed = listed;
    listed = queue;
}

static void CL_CALLBACK send_times(cl_event event, cl_int status, void* id) {
    struct SepiaOpenclDone done = {(uint64_t)id, status};
    const size_t size = sizeof(cl_ulong);
    if (status != CL_COMPLETE ||
        next.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, size, &done.start, NULL) != 0 ||
        next.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, size, &done.end, NULL) != 0) {
        done.start = done.end = 0;
    } else {
        next.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED, size, &done.queued, NULL);
    }
    send_small(SEPIA_OPENCL_DONE, sepia_now(), &done, sizeof done);
}

// Frees it, unless it is still to run.
static bool has_ended(struct Pending* command, enum Look look) {
    cl_event event = __atomic_exchange_n(&command->event, NULL, __ATOMIC_ACQ_REL);
    if (event != NULL) {
        cl_int status = CL_INVALID_EVENT;
        next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status > CL_COMPLETE) {
            __atomic_store_n(&command->event, event, __ATOMIC_RELEASE);
            return false;
        }
        send_times(event, status, (void*)command->id);
        if (look != LAST_SEARCH) next.clReleaseEvent(event);
    }
    lock_lists();
    *command->link_to_it = command->next_in_bucket;
    if (command->next_in_bucket != NULL) command->next_in_bucket->link_to_it = command->link_to_it;
    unlock_lists();
    free(command);
    return true;
}

// The list is this thread's alone while the driver is asked.
static void collect_from(struct Queue* queue, enum Look look) {
    lock_lists();
    struct List rest = {queue->first, queue->last};
    queue->first = queue->last = NULL;
    queue->added = 0;
    unlock_lists();

    struct List running = {0};
    size_t misses_left = look != GLANCE ? SIZE_MAX : queue->is_out_of_order ? MISSES_OUT_OF_ORDER : 1;
    while (rest.first != NULL && misses_left != 0) {
        struct Pending* command = rest.first;
        rest.first = command->later;
        command->later = NULL;
        if (has_ended(command, look)) continue;
        running = joined(running, (struct List){command, command});
        --misses_left;
    }

    // Out of order, one that waits for ever must not hide those behind it.
    rest = queue->is_out_of_order ? joined(rest, running) : joined(running, rest);
    lock_lists();
    set_commands(queue, joined(rest, (struct List){queue->first, queue->last}));
    unlock_lists();
}

void collect_ended(struct Queue* queue, enum Look look) {
    if (is_in_callback()) return;
    if (queue != NULL) {
        collect_from(queue, look);
        return;
    }
    lock_lists();
    struct Queue* rest = listed;
    listed = NULL;
    unlock_lists();
    while (rest != NULL) {
        lock_lists();
        queue = rest;
        rest = queue->next_listed;
        queue->is_listed = false;
        unlock_lists();
        collect_from(queue, look);
    }
}

static void collect_at_exit(void) {
    collect_ended(NULL, LAST_SEARCH);
}

void watch_command(struct Queue* queue, cl_event event, uint64_t id, uint64_t now) {
    struct Pending* command = malloc(sizeof *command);
    if (command == NULL) {
        next.clReleaseEvent(event);
        return;
    }
    // So late, it runs before the handlers by which the driver shuts down.
    if (!__atomic_exchange_n(&is_exit_watched, true, __ATOMIC_RELAXED)) atexit(collect_at_exit);

    struct Pending** bucket = &by_event[(uintptr_t)event % EVENT_BUCKETS];
    lock_lists();
    *command = (struct Pending){id, event, event, NULL, *bucket, bucket};
    if (*bucket != NULL) (*bucket)->link_to_it = &command->next_in_bucket;
    *bucket = command;
    set_commands(queue, joined((struct List){queue->first, queue->last}, (struct List){command, command}));
    const bool is_queue_due = ++queue->added >= COMMANDS_BETWEEN_LOOKS;
    const bool are_all_due = now > last_look + NANOSECONDS_BETWEEN_LOOKS;
    if (are_all_due) last_look = now;
    unlock_lists();
    if (is_queue_due || are_all_due) collect_ended(are_all_due ? NULL : queue, GLANCE);
}

void stop_polling(cl_event event) {
    lock_lists();
    struct Pending* command = by_event[(uintptr_t)event % EVENT_BUCKETS];
    while (command != NULL && command->key != event) command = command->next_in_bucket;
    const uint64_t id =
        command != NULL && __atomic_exchange_n(&command->event, NULL, __ATOMIC_ACQ_REL) ? command->id : 0;
    unlock_lists();
    if (id == 0) return;
    next.clSetEventCallback(event, CL_COMPLETE, send_times, (void*)id);
    next.clReleaseEvent(event);
}

// The child lacks the driver's threads, and must not touch their events.
void forget_parents_commands(void) {
    for (; listed != NULL; listed = listed->next_listed) {
        listed->first = listed->last = NULL;
        listed->is_listed = false;
    }
}
