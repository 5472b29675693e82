/* SPDX-License-Identifier: GPL-2.0 */
/* The synthetic pipeline: how much of each signal one instruction causes, under each profile. */
#ifndef SEPIA_PMU_RATES_H
#define SEPIA_PMU_RATES_H

#include <stdbool.h>
#include <stdint.h>

#include "../test_machine.h"

/* What a counter can be wired to. Events of different vendors share these. */
enum signal {
    SIGNAL_NONE,
    SIGNAL_INSTRUCTIONS,
    SIGNAL_CYCLES,
    SIGNAL_REFERENCE_CYCLES,
    SIGNAL_SLOTS,

    /* The eight fields of PERF_METRICS in order, in slots, before the formulas' corrections. */
    SIGNAL_RETIRING,
    SIGNAL_RAW_BAD_SPECULATION,
    SIGNAL_RAW_FRONTEND,
    SIGNAL_RAW_BACKEND,
    SIGNAL_HEAVY,
    SIGNAL_MISPREDICT_SLOTS,
    SIGNAL_RAW_FETCH_LATENCY,
    SIGNAL_MEMORY_SLOTS,

    SIGNAL_BAD_SPECULATION,
    SIGNAL_CLEAR_SLOTS,
    SIGNAL_FETCH_LATENCY,
    SIGNAL_FETCH_BANDWIDTH,
    SIGNAL_CORE_SLOTS,
    SIGNAL_DROPPED_OPERATIONS,
    SIGNAL_EMPTY_FETCH_CYCLES,
    SIGNAL_ISSUED,
    SIGNAL_DISPATCHED,
    SIGNAL_MICROCODE_ISSUED,
    SIGNAL_RECOVERY_CYCLES,
    SIGNAL_RECOVERIES,
    SIGNAL_MACHINE_CLEARS,
    SIGNAL_STALL_CYCLES,
    SIGNAL_LOAD_STALL_CYCLES,
    SIGNAL_STORE_STALL_CYCLES,
    SIGNAL_ONE_PORT_CYCLES,
    SIGNAL_TWO_PORT_CYCLES,
    SIGNAL_BACKEND_CYCLES,
    SIGNAL_MEMORY_CYCLES,

    SIGNAL_BRANCHES,
    SIGNAL_TAKEN_BRANCHES, /* has no rate: each one is counted */
    SIGNAL_BRANCH_MISSES,
    SIGNAL_LOADS,
    SIGNAL_STORES,
    SIGNAL_DATA_ACCESSES,
    SIGNAL_L1D_HITS,
    SIGNAL_L1D_MISSES,
    SIGNAL_L2_HITS,
    SIGNAL_L2_MISSES,
    SIGNAL_LLC_HITS,
    SIGNAL_LLC_MISSES,
    SIGNAL_FETCHES,
    SIGNAL_L1I_MISSES,
    SIGNAL_DTLB_MISSES,
    SIGNAL_ITLB_MISSES,
    SIGNAL_COUNT
};

/* Rates are fixed-point numbers with this many bits of fraction. */
enum { RATE_SHIFT = 32 };

struct pipeline {
    unsigned width;        /* slots in a cycle */
    bool drops_operations; /* some bad speculation is reported as front-end bound */
    bool hides_recoveries; /* some back-end slots are reported as bad speculation */
};

bool rates_are_valid(const struct test_machine_rates* rates);

/* Fills in each signal's rate. With no rates given, an instruction takes exactly one cycle. */
void rates_derive(const struct test_machine_rates* rates, const struct pipeline* pipeline,
                  uint64_t derived[SIGNAL_COUNT]);

#endif
