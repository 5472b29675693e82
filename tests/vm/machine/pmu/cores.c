// SPDX-License-Identifier: GPL-2.0
/* One description for each core, and the models that are made of them. */
#include "cores.h"

#include <stddef.h>
#include <string.h>

static const struct core no_pmu = {.vendor = VENDOR_NONE, .pipeline = {.width = 1}};

static const struct core penryn = {
    .vendor = VENDOR_INTEL,
    .version = 2,
    .general_counters = 2,
    .fixed_mask = 0x7,
    .counter_bits = 40,
    .pipeline = {.width = 4},
    .events = {architectural_events},
};

#define HASWELL                                                                                         \
    .vendor = VENDOR_INTEL, .version = 3, .general_counters = 4, .fixed_mask = 0x7, .counter_bits = 48, \
    .full_width_writes = true, .offcore_events = {0x01b7, 0x01bb}, .offcore_bits = 0x3fffff8fff,        \
    .recorder = RECORDER_HASWELL, .pipeline = {.width = 4}

/* Errata HSW11 and HSW143, and BDM11 and BDM55, of the specification updates. */
static const struct core haswell = {HASWELL, .events = {architectural_events, haswell_events},
                                    .any_event = {.shortest = 32}, .all_instructions = {.shortest = 101}};
static const struct core broadwell = {HASWELL,
                                      .events = {architectural_events, broadwell_events, haswell_events},
                                      .all_instructions = {.shortest = 101, .zero_bits = 0x3f}};

static const struct core skylake = {
    .vendor = VENDOR_INTEL,
    .version = 4,
    .general_counters = 4,
    .fixed_mask = 0x7,
    .counter_bits = 48,
    .full_width_writes = true,
    .offcore_events = {0x01b7, 0x01bb},
    .offcore_bits = 0x3fffff8fff,
    .frontend_bits = 0x7fff17,
    .recorder = RECORDER_SKYLAKE,
    .pipeline = {.width = 4},
    .events = {architectural_events, big_core_events, skylake_events},
};

static const struct core ice_lake = {
    .vendor = VENDOR_INTEL,
    .version = 5,
    .general_counters = 8,
    .fixed_mask = 0xf,
    .counter_bits = 48,
    .metrics = 4,
    .full_width_writes = true,
    .offcore_events = {0x01b7, 0x01bb},
    .offcore_bits = 0x3fffffbfff,
    .frontend_bits = 0x7fff17,
    .recorder = RECORDER_SKYLAKE,
    .pipeline = {.width = 5, .drops_operations = true, .hides_recoveries = true},
    .events = {architectural_events, big_core_events, ice_lake_events},
};

#define GOLDEN_COVE                                                                                     \
    .vendor = VENDOR_INTEL, .version = 5, .general_counters = 8, .fixed_mask = 0xf, .counter_bits = 48, \
    .metrics = 8, .full_width_writes = true, .offcore_events = {0x012a, 0x012b},                        \
    .offcore_bits = 0x3fffffffff, .frontend_bits = 0x7fff1f, .recorder = RECORDER_ARCHITECTURAL,        \
    .pipeline = {.width = 6, .drops_operations = true},                                                 \
    .events = {architectural_events, big_core_events, golden_cove_events}

static const struct core golden_cove = {GOLDEN_COVE};
static const struct core alder_lake_performance = {GOLDEN_COVE, .hybrid_type = 0x40, .shared_general = 6};

static const struct core alder_lake_efficiency = {
    .vendor = VENDOR_INTEL,
    .version = 5,
    .general_counters = 6,
    .fixed_mask = 0x7,
    .counter_bits = 48,
    .full_width_writes = true,
    .hybrid_type = 0x20,
    .shared_general = 6,
    .offcore_events = {0x01b7, 0x02b7},
    .offcore_bits = 0x3fffffffff,
    .recorder = RECORDER_ARCHITECTURAL,
    .pipeline = {.width = 5},
    .events = {architectural_events, gracemont_events},
};

#define LION_COVE                                                                                          \
    .vendor = VENDOR_INTEL, .general_counters = 10, .fixed_mask = 0xf, .shared_general = 8,                \
    .counter_bits = 48, .metrics = 8, .full_width_writes = true, .has_leaf_23 = true, .hybrid_type = 0x40, \
    .offcore_events = {0x012a, 0x012b}, .offcore_bits = 0xfffffffffff, .frontend_bits = 0x7fff1f,          \
    .recorder = RECORDER_ARCHITECTURAL, .pipeline = {.width = 8},                                          \
    .events = {lion_cove_events, architectural_events, big_core_events, golden_cove_events}

#define SKYMONT                                                                                           \
    .vendor = VENDOR_INTEL, .general_counters = 8, .fixed_mask = 0x77, .shared_general = 8,               \
    .counter_bits = 48, .full_width_writes = true, .has_leaf_23 = true, .hybrid_type = 0x20,              \
    .offcore_events = {0x01b7, 0x02b7}, .offcore_bits = 0x3fffffffff, .recorder = RECORDER_ARCHITECTURAL, \
    .pipeline = {.width = 8}, .events = {architectural_events, gracemont_events}

static const struct core lunar_lake_performance = {LION_COVE, .version = 6};
static const struct core lunar_lake_efficiency = {SKYMONT, .version = 6};
/* Its third core type, which the model lacks, holds the whole CPU at version 5. */
static const struct core arrow_lake_h_performance = {LION_COVE, .version = 5};
static const struct core arrow_lake_h_efficiency = {SKYMONT, .version = 5};

static const struct core zen3 = {
    .vendor = VENDOR_AMD,
    .version = 1,
    .general_counters = 6,
    .counter_bits = 48,
    .pipeline = {.width = 6},
    .events = {zen_events},
};

static const struct core zen4 = {
    .vendor = VENDOR_AMD,
    .version = 2,
    .general_counters = 6,
    .counter_bits = 48,
    .recorder = RECORDER_AMD,
    .pipeline = {.width = 6},
    .events = {zen_events, zen4_events},
};

/* scripts/lib/vm-qemu.sh gives each name its family and model number. */
static const struct {
    const char* name;
    const struct core* cores[2]; /* of even and of odd CPUs */
} models[] = {
    {"none", {&no_pmu, &no_pmu}},
    {"intel", {&skylake, &skylake}},
    {"intel-v2", {&penryn, &penryn}},
    {"intel-haswell", {&haswell, &haswell}},
    {"intel-broadwell", {&broadwell, &broadwell}},
    {"intel-icelake", {&ice_lake, &ice_lake}},
    {"intel-sapphirerapids", {&golden_cove, &golden_cove}},
    {"intel-hybrid", {&alder_lake_performance, &alder_lake_efficiency}},
    {"intel-alderlake-p-cores", {&golden_cove, &golden_cove}},
    {"intel-arrowlake-h", {&arrow_lake_h_performance, &arrow_lake_h_efficiency}},
    {"intel-lunarlake", {&lunar_lake_performance, &lunar_lake_efficiency}},
    {"amd", {&zen4, &zen4}},
    {"amd-legacy", {&zen3, &zen3}},
};

const struct core* core_for(const char* model, unsigned cpu) {
    for (size_t i = 0; i < sizeof models / sizeof models[0]; i++) {
        if (strcmp(models[i].name, model) == 0) {
            return models[i].cores[cpu % 2];
        }
    }
    return NULL;
}

enum signal core_signal(const struct core* core, unsigned counter, unsigned select, unsigned unit_mask,
                        unsigned counter_mask) {
    for (const struct event* const* table = core->events; *table; table++) {
        for (const struct event* event = *table; event->signal != SIGNAL_NONE; event++) {
            if (event->select == select && event->unit_mask == unit_mask &&
                event->counter_mask == counter_mask) {
                return event->counters >> counter & 1 ? event->signal : SIGNAL_NONE;
            }
        }
    }
    return SIGNAL_NONE;
}
