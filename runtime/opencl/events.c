// The program's calls about events: waits, callbacks, and its own questions about times.
#include <stdlib.h>

#include "runtime/opencl/layer.h"

typedef void(CL_CALLBACK* EventCallback)(cl_event, cl_int, void*);

struct Callback {
    EventCallback function;
    void* data;
    cl_event event;
    bool hides_times;
};

static __thread const struct Callback* running;

bool is_in_callback(void) {
    return running != NULL;
}

static void CL_CALLBACK run_callback(cl_event event, cl_int status, void* data) {
    const struct Callback callback = *(struct Callback*)data;
    free(data);  // A driver calls each once.
    const struct Callback* outer = running;
    running = &callback;
    callback.function(event, status, callback.data);
    running = outer;
}

static bool hides_times(cl_event event) {
    return running != NULL && running->event == event ? running->hides_times : hides_times_of(event);
}

static cl_int set_callback(cl_event event, cl_int when, EventCallback function, void* data) {
    struct Callback* callback = function != NULL ? malloc(sizeof *callback) : NULL;
    if (callback == NULL) return next.clSetEventCallback(event, when, function, data);
    *callback = (struct Callback){function, data, event, hides_times(event)};
    stop_polling(event);
    const cl_int status = next.clSetEventCallback(event, when, run_callback, callback);
    if (status != CL_SUCCESS) free(callback);
    return status;
}

static cl_int tell_time(cl_event event, cl_profiling_info name, size_t room, void* value, size_t* bytes) {
    if (hides_times(event)) return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event, name, room, value, bytes);
}

static cl_int wait_for_events(cl_uint count, const cl_event* events) {
    struct Call call = {"clWaitForEvents", SEPIA_OPENCL_WAIT, .blocks = true};
    begin_call(&call, NULL);
    return end_call(&call, next.clWaitForEvents(count, events));
}

void add_event_calls(cl_icd_dispatch* table) {
    TAKE_OVER(table, clSetEventCallback, set_callback);
    TAKE_OVER(table, clGetEventProfilingInfo, tell_time);
    TAKE_OVER(table, clWaitForEvents, wait_for_events);
}
