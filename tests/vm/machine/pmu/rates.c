// SPDX-License-Identifier: GPL-2.0
/* Runs the vendors' top-down formulas backwards: from shares of slots to the events that give them. */
#include "rates.h"

/* Slots lost to one mispredicted branch or one machine clear. */
static const double flush_cost = 100;

/* Its shares divide the slots that one light operation a cycle leaves over. */
static const struct test_machine_rates default_rates = {
    .branch_mispredicts = 8,
    .machine_clears = 2,
    .fetch_latency = 20,
    .fetch_bandwidth = 10,
    .memory_bound = 35,
    .core_bound = 25,
    .branches = 200,
    .loads = 250,
    .stores = 100,
    .l1d_misses = 10,
    .l2_misses = 4,
    .llc_misses = 1,
    .l1i_misses = 2,
    .dtlb_misses = 1,
    .itlb_misses = 1,
};

bool rates_are_valid(const struct test_machine_rates* r) {
    const uint64_t shares = (uint64_t)r->light_operations + r->heavy_operations + r->branch_mispredicts +
                            r->machine_clears + r->fetch_latency + r->fetch_bandwidth + r->memory_bound +
                            r->core_bound;
    const bool misses_nest =
        r->llc_misses <= r->l2_misses && r->l2_misses <= r->l1d_misses && r->l1d_misses <= r->loads;
    return shares == 100 && r->light_operations > 0 && misses_nest && r->branches <= 1000 &&
           r->loads <= 1000 && r->stores <= 1000 && r->l1i_misses <= 1000 && r->dtlb_misses <= 1000 &&
           r->itlb_misses <= 1000;
}

/* `unit` is the slots that one percent stands for, in one instruction. */
static void derive_slots(const struct test_machine_rates* r, double unit, const struct pipeline* pipeline,
                         double* s) {
    const double width = pipeline->width;
    const double bad = unit * (r->branch_mispredicts + r->machine_clears);
    const double frontend = unit * (r->fetch_latency + r->fetch_bandwidth);
    const double backend = unit * (r->memory_bound + r->core_bound);
    const double dropped = pipeline->drops_operations ? bad / 10 : 0;
    const double recoveries = bad / flush_cost < backend / width ? bad / flush_cost : backend / width;
    const double hidden = pipeline->hides_recoveries ? recoveries * width : 0;

    s[SIGNAL_HEAVY] = unit * r->heavy_operations;
    s[SIGNAL_RETIRING] = 1 + s[SIGNAL_HEAVY];
    s[SIGNAL_SLOTS] = s[SIGNAL_RETIRING] + bad + frontend + backend;
    s[SIGNAL_CYCLES] = s[SIGNAL_SLOTS] / width;
    s[SIGNAL_BAD_SPECULATION] = bad;
    s[SIGNAL_MISPREDICT_SLOTS] = unit * r->branch_mispredicts;
    s[SIGNAL_CLEAR_SLOTS] = unit * r->machine_clears;
    s[SIGNAL_FETCH_LATENCY] = unit * r->fetch_latency;
    s[SIGNAL_FETCH_BANDWIDTH] = unit * r->fetch_bandwidth;
    s[SIGNAL_MEMORY_SLOTS] = unit * r->memory_bound;
    s[SIGNAL_CORE_SLOTS] = unit * r->core_bound;

    s[SIGNAL_DROPPED_OPERATIONS] = dropped;
    s[SIGNAL_RECOVERIES] = recoveries;
    s[SIGNAL_RAW_BAD_SPECULATION] = bad - dropped + hidden;
    s[SIGNAL_RAW_FRONTEND] = frontend + dropped;
    s[SIGNAL_RAW_FETCH_LATENCY] = s[SIGNAL_FETCH_LATENCY] + dropped;
    s[SIGNAL_RAW_BACKEND] = backend - hidden;
}

/* The events from which CPUs without slot counters work the same shares out. */
static void derive_stalls(double width, double* s) {
    const double memory = s[SIGNAL_MEMORY_SLOTS] / width;
    const double core = s[SIGNAL_CORE_SLOTS] / width;

    s[SIGNAL_EMPTY_FETCH_CYCLES] = s[SIGNAL_RAW_FETCH_LATENCY] / width;
    s[SIGNAL_ISSUED] = s[SIGNAL_RETIRING] + 0.6 * s[SIGNAL_BAD_SPECULATION];
    s[SIGNAL_RECOVERY_CYCLES] = 0.4 * s[SIGNAL_BAD_SPECULATION] / width;
    s[SIGNAL_DISPATCHED] = s[SIGNAL_RETIRING] + s[SIGNAL_BAD_SPECULATION];
    s[SIGNAL_MICROCODE_ISSUED] = s[SIGNAL_HEAVY] * s[SIGNAL_ISSUED] / s[SIGNAL_RETIRING];
    s[SIGNAL_BRANCH_MISSES] = s[SIGNAL_MISPREDICT_SLOTS] / flush_cost;
    s[SIGNAL_MACHINE_CLEARS] = s[SIGNAL_CLEAR_SLOTS] / flush_cost;

    s[SIGNAL_MEMORY_CYCLES] = memory;
    s[SIGNAL_BACKEND_CYCLES] = memory + core;
    s[SIGNAL_LOAD_STALL_CYCLES] = 0.9 * memory;
    s[SIGNAL_STORE_STALL_CYCLES] = 0.1 * memory;
    s[SIGNAL_STALL_CYCLES] = 0.9 * memory + 0.5 * core;
    s[SIGNAL_TWO_PORT_CYCLES] = 0.2 * core;
    s[SIGNAL_ONE_PORT_CYCLES] = 0.5 * core - s[SIGNAL_TWO_PORT_CYCLES] * s[SIGNAL_RETIRING] / s[SIGNAL_SLOTS];
}

static void derive_caches(const struct test_machine_rates* r, double* s) {
    s[SIGNAL_BRANCHES] = r->branches / 1e3;
    s[SIGNAL_LOADS] = r->loads / 1e3;
    s[SIGNAL_STORES] = r->stores / 1e3;
    s[SIGNAL_DATA_ACCESSES] = (r->loads + r->stores) / 1e3;
    s[SIGNAL_L1D_HITS] = (r->loads - r->l1d_misses) / 1e3;
    s[SIGNAL_L1D_MISSES] = r->l1d_misses / 1e3;
    s[SIGNAL_L2_HITS] = (r->l1d_misses - r->l2_misses) / 1e3;
    s[SIGNAL_L2_MISSES] = r->l2_misses / 1e3;
    s[SIGNAL_LLC_HITS] = (r->l2_misses - r->llc_misses) / 1e3;
    s[SIGNAL_LLC_MISSES] = r->llc_misses / 1e3;
    s[SIGNAL_FETCHES] = 1;
    s[SIGNAL_L1I_MISSES] = r->l1i_misses / 1e3;
    s[SIGNAL_DTLB_MISSES] = r->dtlb_misses / 1e3;
    s[SIGNAL_ITLB_MISSES] = r->itlb_misses / 1e3;
}

void rates_derive(const struct test_machine_rates* rates, const struct pipeline* pipeline,
                  uint64_t derived[SIGNAL_COUNT]) {
    double signals[SIGNAL_COUNT] = {[SIGNAL_INSTRUCTIONS] = 1, [SIGNAL_REFERENCE_CYCLES] = 1};
    const double unit = rates ? 1.0 / rates->light_operations : (pipeline->width - 1) / 100.0;
    if (!rates) {
        rates = &default_rates;
    }
    derive_slots(rates, unit, pipeline, signals);
    derive_stalls(pipeline->width, signals);
    derive_caches(rates, signals);
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        derived[i] = signals[i] > 0 ? (uint64_t)(signals[i] * (double)(1ULL << RATE_SHIFT) + 0.5) : 0;
    }
}
