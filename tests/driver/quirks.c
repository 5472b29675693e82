#include "quirks.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "tests/vm/machine/test_machine.h"

#define THROTTLE "/proc/sys/kernel/perf_cpu_time_max_percent"

enum { PAGE = 4096, PERF_RING = 64 * PAGE, READ_AND_CLEAR_LOG = 4 };

static int count_perf_samples(const struct perf_event_mmap_page* page) {
    int samples = 0;
    for (uint64_t at = 0; at < page->data_head;) {
        const struct perf_event_header* header = (const void*)((const char*)page + PAGE + at);
        samples += header->type == PERF_RECORD_SAMPLE;
        at += header->size;
    }
    return samples;
}

int samples_from_perf(uint16_t code, int events, uint32_t period, void (*work)(void)) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_RAW,
                                         .size = sizeof attributes,
                                         .config = code,
                                         .sample_period = period,
                                         .exclude_kernel = 1};
    struct perf_event_mmap_page* rings[MOST_EVENTS];
    int samples = 0;
    pin_to(0);
    write_file(THROTTLE, "0"); /* or Linux lowers its highest rate, for every later test too */
    for (int i = 0; i < events; i++) {
        const int event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
        rings[i] = mmap(NULL, PAGE + PERF_RING, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
        CHECK(rings[i] != MAP_FAILED);
        close(event);
    }
    work();
    for (int i = 0; i < events; i++) {
        samples += count_perf_samples(rings[i]);
        munmap(rings[i], PAGE + PERF_RING);
    }
    write_file(THROTTLE, "25");
    return samples;
}

int samples_from_driver(uint16_t code, int events, uint32_t period, void (*work)(void)) {
    const struct sepia_event event = {
        .select = code & 0xff, .umask = code >> 8, .flags = SEPIA_EVENT_USER, .period = period};
    struct client client = client_of(event, 0);
    for (int i = 1; i < events; i++) add_event(&client, event);
    pin_to(0);
    profile(&client, work);
    CHECK_EQUAL(client.rings[0]->revivals, 0);
    close_client(&client);
    return count_records(&client, SEPIA_RECORD_SAMPLE);
}

void behave(const char* options) {
    CHECK_EQUAL(unload_module(), 0);
    CHECK(test_machine_set_options(options));
    CHECK_EQUAL(load_module(), 0);
}

int take_unknown_nmis(void) {
    static char log[1 << 16];
    const int length = klogctl(READ_AND_CLEAR_LOG, log, sizeof log - 1);
    int count = 0;
    CHECK(length >= 0);
    log[length] = 0;
    for (const char* at = log; (at = strstr(at, "NMI received for unknown reason")); at++) count++;
    return count;
}
