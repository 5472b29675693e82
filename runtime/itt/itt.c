// The collector's side of Intel's ITT API. A client loads this library from INTEL_LIBITTNOTIFY64.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/itt/itt_abi.h"
#include "runtime/itt/outbox.h"

enum { BUCKETS = 1024 };

// A name gives the same handle each time, for as long as the process lives.
struct Handle {
    union {
        struct IttDomain domain;
        struct IttString string;
    };
    struct Handle* next;
    char name[];
};

static struct Handle* domains[BUCKETS];
static struct Handle* strings[BUCKETS];

// Without a lock, which a fork could leave held.
static struct Handle* intern(struct Handle** table, const char* name) {
    if (name == NULL) return NULL;
    const size_t length = strlen(name);
    struct Handle** bucket = &table[outbox_hash(0, name, length) % BUCKETS];
    struct Handle* first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    while (true) {
        for (struct Handle* known = first; known != NULL; known = known->next) {
            if (strcmp(known->name, name) == 0) return known;
        }
        struct Handle* made = calloc(1, sizeof *made + length + 1);
        if (made == NULL) return NULL;
        memcpy(made->name, name, length + 1);
        if (table == domains) {
            made->domain = (struct IttDomain){.is_enabled = 1, .name = made->name};
        } else {
            made->string.text = made->name;
        }
        made->next = first;
        if (__atomic_compare_exchange_n(bucket, &first, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return made;
        free(made);
    }
}

static void* domain_create(const char* name) {
    return intern(domains, name);
}

static void* string_handle_create(const char* name) {
    return intern(strings, name);
}

static const char* text_of(const struct IttString* string) {
    return string != NULL ? string->text : NULL;
}

static void pause_collection(void) {
    outbox_control(SEPIA_PAUSE);
}

static void resume_collection(void) {
    outbox_control(SEPIA_RESUME);
}

static void pause_scoped(int scope) {
    if ((scope & ITT_SCOPE_HOST) != 0) pause_collection();
}

static void resume_scoped(int scope) {
    if ((scope & ITT_SCOPE_HOST) != 0) resume_collection();
}

static void detach(void) {
    outbox_control(SEPIA_DETACH);
}

static void thread_set_name(const char* name) {
    outbox_send((struct SepiaMessage){.kind = SEPIA_THREAD_NAME}, name);
}

// What follows takes Intel's parameters, of which few matter here.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void task_begin(const struct IttDomain* domain, struct IttId id, struct IttId parent,
                       const struct IttString* name) {
    outbox_begin_task(text_of(name));
}

static void task_begin_fn(const struct IttDomain* domain, struct IttId id, struct IttId parent,
                          void* function) {
    char name[SEPIA_LONGEST_NAME];
    Dl_info place;
    if (dladdr(function, &place) == 0) {
        snprintf(name, sizeof name, "%p", function);
    } else if (place.dli_saddr == function && place.dli_sname != NULL) {
        snprintf(name, sizeof name, "%s", place.dli_sname);
    } else {
        snprintf(name, sizeof name, "%s+%#tx", basename(place.dli_fname),
                 (char*)function - (char*)place.dli_fbase);
    }
    outbox_begin_task(name);
}

static void task_end(const struct IttDomain* domain) {
    outbox_end_task();
}

static void send_edge(enum SepiaMessageKind kind, const struct IttDomain* domain, const struct IttId* id,
                      const char* name, uint64_t time) {
    if (domain == NULL || domain->name == NULL) return;
    const struct IttId given = id != NULL ? *id : (struct IttId){{0}};
    const uint64_t key =
        outbox_hash(outbox_hash(0, domain->name, strlen(domain->name)), &given, sizeof given);
    outbox_send((struct SepiaMessage){.kind = kind, .id = key, .time = time}, name);
}

static void task_begin_overlapped(const struct IttDomain* domain, struct IttId id, struct IttId parent,
                                  const struct IttString* name) {
    send_edge(SEPIA_LOOSE_TASK_BEGIN, domain, &id, text_of(name), 0);
}

static void task_end_overlapped(const struct IttDomain* domain, struct IttId id) {
    send_edge(SEPIA_LOOSE_TASK_END, domain, &id, NULL, 0);
}

static void region_begin(const struct IttDomain* domain, struct IttId id, struct IttId parent,
                         const struct IttString* name) {
    send_edge(SEPIA_REGION_BEGIN, domain, &id, text_of(name), 0);
}

static void region_end(const struct IttDomain* domain, struct IttId id) {
    send_edge(SEPIA_REGION_END, domain, &id, NULL, 0);
}

static void frame_begin(const struct IttDomain* domain, const struct IttId* id) {
    if (domain != NULL) send_edge(SEPIA_FRAME_BEGIN, domain, id, domain->name, 0);
}

static void frame_end(const struct IttDomain* domain, const struct IttId* id) {
    send_edge(SEPIA_FRAME_END, domain, id, NULL, 0);
}

static void frame_submit(const struct IttDomain* domain, const struct IttId* id, uint64_t begin,
                         uint64_t end) {
    static uint64_t submitted;
    const uint64_t now = outbox_now();
    if (end == ITT_NO_TIME || end > now) end = now;
    if (domain == NULL || begin == 0 || begin > end) return;
    // An id of its own, as submitted frames may overlap each other and open ones.
    const struct IttId own = {{__atomic_add_fetch(&submitted, 1, __ATOMIC_RELAXED), begin, end}};
    send_edge(SEPIA_FRAME_BEGIN, domain, &own, domain->name, begin);
    send_edge(SEPIA_FRAME_END, domain, &own, NULL, end);
}

static void marker(const struct IttDomain* domain, struct IttId id, const struct IttString* name, int scope) {
    outbox_send((struct SepiaMessage){.kind = SEPIA_MARK}, text_of(name));
}

static const struct {
    const char* name;
    void* function;
} offered[] = {
    {"__itt_domain_create", domain_create},
    {"__itt_string_handle_create", string_handle_create},
    {"__itt_pause", pause_collection},
    {"__itt_resume", resume_collection},
    {"__itt_pause_scoped", pause_scoped},
    {"__itt_resume_scoped", resume_scoped},
    {"__itt_detach", detach},
    {"__itt_thread_set_name", thread_set_name},
    {"__itt_task_begin", task_begin},
    {"__itt_task_begin_fn", task_begin_fn},
    {"__itt_task_end", task_end},
    {"__itt_task_begin_overlapped", task_begin_overlapped},
    {"__itt_task_end_overlapped", task_end_overlapped},
    {"__itt_region_begin", region_begin},
    {"__itt_region_end", region_end},
    {"__itt_frame_begin_v3", frame_begin},
    {"__itt_frame_end_v3", frame_end},
    {"__itt_frame_submit_v3", frame_submit},
    {"__itt_get_timestamp", outbox_now},
    {"__itt_marker", marker},
};

// Each copy of libittnotify.a in a process calls this once. Whatever is not offered stays as it is without a
// profiler.
EXPORTED void __itt_api_init(struct IttClient* client, int groups) {
    const bool is_collecting = outbox_open();
    for (const struct IttFunction* wanted = client->functions; wanted->name != NULL; ++wanted) {
        void* function = wanted->when_absent;
        for (size_t index = 0; index < sizeof offered / sizeof *offered; ++index) {
            if (is_collecting && (wanted->group & groups) != 0 &&
                strcmp(wanted->name, offered[index].name) == 0)
                function = offered[index].function;
        }
        __atomic_store_n(wanted->slot, function, __ATOMIC_RELEASE);
    }
}
