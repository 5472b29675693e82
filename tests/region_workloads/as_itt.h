// The calls of sepia.h, made through Intel's ITT API instead.
#pragma once

#include <ittnotify.h>
#include <jitprofiling.h>

#define sepia_pause() __itt_pause()
#define sepia_resume() __itt_resume()
#define sepia_detach() __itt_detach()
#define sepia_name_thread(name) __itt_thread_set_name(name)

static void sepia_task_begin(const char* name) {
    __itt_domain* domain = __itt_domain_create("tasks");
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

static void sepia_task_end(void) {
    __itt_domain* domain = __itt_domain_create("tasks");
    __itt_task_end(domain);
}

static void sepia_frame_begin(const char* name) {
    __itt_domain* domain = __itt_domain_create(name);
    __itt_frame_begin_v3(domain, NULL);
}

static void sepia_frame_end(const char* name) {
    __itt_domain* domain = __itt_domain_create(name);
    __itt_frame_end_v3(domain, NULL);
}

static void sepia_name_code(const char* name, void* start, unsigned size) {
    if (iJIT_IsProfilingActive() != iJIT_SAMPLING_ON) return;
    iJIT_Method_Load method = {iJIT_GetNewMethodID(), (char*)name, start, size};
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &method);
}
