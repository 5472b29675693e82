// Compiles only if our layouts agree with Intel's headers. Then makes the ITT calls that sepia.h lacks.
#include <ittnotify.h>
#include <jitprofiling.h>
#include <stddef.h>

#include "runtime/itt/itt_abi.h"

#define SAME_FIELD(ours, our_field, theirs, their_field)                                      \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field) &&       \
                       sizeof((struct ours*)0)->our_field == sizeof((theirs*)0)->their_field, \
                   #their_field)
#define SAME_METHOD(theirs)                                    \
    SAME_FIELD(IttMethod, name, theirs, method_name);          \
    SAME_FIELD(IttMethod, start, theirs, method_load_address); \
    SAME_FIELD(IttMethod, size, theirs, method_size)
#define SAME(ours, theirs) _Static_assert((unsigned long)(ours) == (unsigned long)(theirs), #theirs)

SAME_FIELD(IttDomain, is_enabled, __itt_domain, flags);
SAME_FIELD(IttDomain, name, __itt_domain, nameA);
SAME_FIELD(IttString, text, __itt_string_handle, strA);
SAME(sizeof(struct IttDomain), sizeof(__itt_domain));
SAME(sizeof(struct IttString), sizeof(__itt_string_handle));
SAME(sizeof(struct IttId), sizeof(__itt_id));
SAME_METHOD(iJIT_Method_Load);
SAME_METHOD(iJIT_Method_Load_V2);
SAME_METHOD(iJIT_Method_Load_V3);
SAME(ITT_SCOPE_HOST, __itt_collection_scope_host);
SAME(ITT_NO_TIME, __itt_timestamp_none);
SAME(ITT_JIT_SAMPLING, iJIT_SAMPLING_ON);
SAME(ITT_JIT_SHUTDOWN, iJVM_EVENT_TYPE_SHUTDOWN);
SAME(ITT_JIT_LOAD, iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED);
SAME(ITT_JIT_UPDATE, iJVM_EVENT_TYPE_METHOD_UPDATE);
SAME(ITT_JIT_LOAD_V2, iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V2);
SAME(ITT_JIT_LOAD_V3, iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V3);

int main(void) {
    __itt_domain* domain = __itt_domain_create("submitted");
    const __itt_id one = __itt_id_make(domain, 1);
    const __itt_id other = __itt_id_make(domain, 2);
    __itt_task_begin_overlapped(domain, one, __itt_null, __itt_string_handle_create("one"));
    __itt_task_begin_overlapped(domain, other, __itt_null, __itt_string_handle_create("other"));
    __itt_task_end_overlapped(domain, one);
    __itt_task_end_overlapped(domain, other);
    __itt_region_begin(domain, one, __itt_null, __itt_string_handle_create("phase"));
    __itt_region_end(domain, one);

    const __itt_timestamp start = __itt_get_timestamp();
    while (__itt_get_timestamp() < start + 3000000) continue;
    __itt_frame_submit_v3(domain, NULL, start, start + 2000000);

    __itt_domain* silent = __itt_domain_create("silent");
    silent->flags = 0;
    __itt_frame_begin_v3(silent, NULL);
    __itt_frame_end_v3(silent, NULL);

    // What Sepia does not offer must do no harm.
    __itt_counter counter = __itt_counter_create("counter", "submitted");
    __itt_counter_inc(counter);
    __itt_sync_acquired(domain);
    __itt_thread_ignore();
    return __itt_domain_create("silent") == silent ? 0 : 1;
}
