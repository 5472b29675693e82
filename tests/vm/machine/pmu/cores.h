/* SPDX-License-Identifier: GPL-2.0 */
/* The CPU cores that the model can be: their counters, and the events that those can count. */
#ifndef SEPIA_PMU_CORES_H
#define SEPIA_PMU_CORES_H

#include "events.h"

enum vendor { VENDOR_NONE, VENDOR_INTEL, VENDOR_AMD };

/* The kinds of last branch records */
enum recorder { RECORDER_NONE, RECORDER_HASWELL, RECORDER_SKYLAKE, RECORDER_ARCHITECTURAL, RECORDER_AMD };

/* The periods that a counter must keep to. */
struct period_erratum {
    uint8_t shortest;
    uint8_t zero_bits;
};

struct core {
    enum vendor vendor;
    unsigned version; /* Intel's architectural version; on AMD, 2 means PerfMonV2 */
    unsigned general_counters;
    unsigned fixed_mask;
    unsigned shared_general; /* of a hybrid CPU: the general counters that all its cores have */
    unsigned counter_bits;
    unsigned metrics; /* fields in PERF_METRICS */
    enum recorder recorder;
    bool full_width_writes;
    bool has_leaf_23;
    uint8_t hybrid_type;        /* for CPUID leaf 0x1A */
    uint16_t offcore_events[2]; /* unit mask and select that go with each OFFCORE_RSP register */
    uint64_t offcore_bits;      /* the bits that those registers have */
    uint64_t frontend_bits;     /* the same for PEBS_FRONTEND */
    struct period_erratum any_event;
    struct period_erratum all_instructions; /* event 0xC0 with unit mask 1 */
    struct pipeline pipeline;
    const struct event* events[5]; /* tables, then NULL */
};

/* The core that CPU `cpu` has in the model of this name, or NULL for an unknown name. */
const struct core* core_for(const char* model, unsigned cpu);

/* SIGNAL_NONE for an event that the model lacks, or that this counter cannot count. */
enum signal core_signal(const struct core* core, unsigned counter, unsigned select, unsigned unit_mask,
                        unsigned counter_mask);

#endif
