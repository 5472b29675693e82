// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural PMU, versions 2 to 6: SDM volume 3, "Performance Monitoring", and volume 4. */
#include "options.h"
#include "pmu.h"

enum {
    PMC0 = 0xc1,
    TSX_FORCE_ABORT = 0x10f,
    PERFEVTSEL0 = 0x186,
    OFFCORE_RSP0 = 0x1a6,
    OFFCORE_RSP1 = 0x1a7,
    DEBUGCTL = 0x1d9,
    FIXED_CTR0 = 0x309,
    PERF_METRICS = 0x329,
    PERF_CAPABILITIES = 0x345,
    FIXED_CTR_CTRL = 0x38d,
    GLOBAL_STATUS = 0x38e,
    GLOBAL_CTRL = 0x38f,
    GLOBAL_STATUS_RESET = 0x390,
    GLOBAL_STATUS_SET = 0x391,
    GLOBAL_INUSE = 0x392,
    PEBS_ENABLE = 0x3f1,
    PEBS_LD_LAT = 0x3f6,
    PEBS_FRONTEND = 0x3f7,
    A_PMC0 = 0x4c1,
    DS_AREA = 0x600,
    V6_COUNTERS = 0x1900, /* four addresses for each: the count, the event select, and two not modelled */
    V6_FIXED = 0x1980,
};

enum { FIXED_KERNEL = 1, FIXED_USER = 2, FIXED_ANY_THREAD = 4, FIXED_INTERRUPT = 8 };
enum { SELECT_ANY_THREAD = 1 << 21, FREEZE_ON_PMI = 1 << 12, SLOTS_COUNTER = 3, TSX_COUNTER = 3 };

static const uint64_t metrics_bit = 1ULL << 48;
static const uint64_t counters_frozen = 1ULL << 59;
static const uint64_t condition_changed = 1ULL << 63;

static bool claims(uint32_t msr) {
    return msr - PMC0 < 10 || msr - PERFEVTSEL0 < 10 || msr - A_PMC0 < 10 || msr - FIXED_CTR0 < 8 ||
           msr - FIXED_CTR_CTRL < 6 || msr - OFFCORE_RSP0 < 2 || msr - V6_COUNTERS < 0x100 ||
           msr == DEBUGCTL || msr == PERF_METRICS || msr == PERF_CAPABILITIES || msr == PEBS_ENABLE ||
           msr == PEBS_LD_LAT || msr == PEBS_FRONTEND || msr == DS_AREA || msr == TSX_FORCE_ABORT;
}

/* Version 6 gives the counters second addresses. */
static uint32_t first_address(const struct core* core, uint32_t msr) {
    const uint32_t general = msr - V6_COUNTERS;
    const uint32_t fixed = msr - V6_FIXED;
    if (core->version >= 6 && general / 4 < core->general_counters && general % 4 < 2) {
        return (general % 4 ? PERFEVTSEL0 : A_PMC0) + general / 4;
    }
    return core->version >= 6 && fixed / 4 < MAX_FIXED && fixed % 4 == 0 ? FIXED_CTR0 + fixed / 4 : msr;
}

static bool has_fixed(const struct core* core, uint32_t counter) {
    return counter < MAX_FIXED && core->fixed_mask >> counter & 1;
}

static bool has_any_thread(const struct core* core) {
    return core->version == 3 || core->version == 4;
}

static uint64_t counter_bits(const struct core* core) {
    return low_bits(core->general_counters) | (uint64_t)core->fixed_mask << FIRST_FIXED_BIT |
           (core->metrics ? metrics_bit : 0);
}

/* Beside the counters': buffer overflow and condition changed; uncore from version 3; freezes from 4. */
static uint64_t status_bits(const struct core* core) {
    return counter_bits(core) | 3ULL << 62 | (core->version >= 3 ? 1ULL << 61 : 0) |
           (core->version >= 4 ? 3ULL << 58 : 0);
}

static unsigned fixed_control(const struct pmu* pmu, unsigned counter) {
    return pmu->fixed_control >> 4 * counter & 0xf;
}

static uint64_t fixed_control_bits(const struct core* core) {
    const uint64_t each = has_any_thread(core) ? 0xf : 0xf ^ FIXED_ANY_THREAD;
    uint64_t bits = 0;
    for (unsigned i = 0; i < MAX_FIXED; i++) {
        bits |= has_fixed(core, i) ? each << 4 * i : 0;
    }
    return bits;
}

static uint64_t in_use(const struct pmu* pmu) {
    const uint64_t interrupt_in_use = 1ULL << 63;
    uint64_t bits = 0;
    for (unsigned i = 0; i < pmu->core->general_counters; i++) {
        bits |= pmu->select[i] & 0xff ? 1ULL << i : 0;
        bits |= pmu->select[i] & SELECT_INTERRUPT ? interrupt_in_use : 0;
    }
    for (unsigned i = 0; i < MAX_FIXED; i++) {
        bits |= fixed_control(pmu, i) & (FIXED_KERNEL | FIXED_USER) ? 1ULL << (FIRST_FIXED_BIT + i) : 0;
        bits |= fixed_control(pmu, i) & FIXED_INTERRUPT ? interrupt_in_use : 0;
    }
    return bits;
}

/* Each field is a share of 255. Level 1 is rounded as a running sum, so that it adds up to 255. */
static uint64_t read_metrics(const struct pmu* pmu) {
    const struct counter* slots = pmu->metrics;
    const uint64_t total = slots[0].value + slots[1].value + slots[2].value + slots[3].value;
    uint64_t fields = 0;
    uint64_t before = 0;
    for (unsigned i = 0; total && i < pmu->core->metrics; i++) {
        before = i < 4 ? before : 0;
        const uint64_t after = before + slots[i].value;
        const uint64_t share = (after * 255 + total / 2) / total - (before * 255 + total / 2) / total;
        fields |= (share < 255 ? share : 255) << 8 * i;
        before = after;
    }
    return fields;
}

/* Saved shares are restored against the slots counter, which software writes first. */
static bool write_metrics(struct pmu* pmu, uint64_t fields) {
    if (!pmu->core->metrics || (pmu->core->metrics == 4 && fields >> 32)) {
        return false;
    }
    for (unsigned i = 0; i < pmu->core->metrics; i++) {
        pmu->metrics[i] =
            (struct counter){.value = (fields >> 8 * i & 0xff) * pmu->fixed[SLOTS_COUNTER].value / 255};
    }
    return true;
}

/* Alder Lake reports only what all of its cores have, so it hides PERF_METRICS. */
static uint64_t capabilities(const struct core* core) {
    const bool shows_metrics = core->metrics && (!core->hybrid_type || core->has_leaf_23);
    static const unsigned record_formats[] = {
        [RECORDER_HASWELL] = 4, [RECORDER_SKYLAKE] = 5, [RECORDER_ARCHITECTURAL] = 0x3f};
    return record_formats[core->recorder] | (core->full_width_writes ? 1U << 13 : 0) |
           (shows_metrics ? 1U << 15 : 0);
}

static bool give(uint64_t* value, uint64_t content, bool exists) {
    *value = content;
    return exists;
}

static bool read_msr(const struct pmu* pmu, uint32_t msr, uint64_t* value) {
    const struct core* core = pmu->core;
    msr = first_address(core, msr);
    if (msr - PMC0 < core->general_counters) {
        return give(value, pmu->general[msr - PMC0].value, true);
    }
    if (msr - A_PMC0 < core->general_counters) {
        return give(value, pmu->general[msr - A_PMC0].value, core->full_width_writes);
    }
    if (msr - PERFEVTSEL0 < core->general_counters) {
        return give(value, pmu->select[msr - PERFEVTSEL0], true);
    }
    if (has_fixed(core, msr - FIXED_CTR0)) {
        return give(value, pmu->fixed[msr - FIXED_CTR0].value, true);
    }
    switch (msr) {
        case FIXED_CTR_CTRL:
            return give(value, pmu->fixed_control, true);
        case GLOBAL_STATUS:
            return give(value, pmu->global_status, true);
        case GLOBAL_CTRL:
            return give(value, pmu->global_control, true);
        case GLOBAL_STATUS_RESET:
            return give(value, 0, true);
        case GLOBAL_STATUS_SET:
            return give(value, 0, core->version >= 4);
        case GLOBAL_INUSE:
            return give(value, in_use(pmu), core->version >= 4);
        case DEBUGCTL:
            return give(value, pmu->debug_control, true);
        case PERF_CAPABILITIES:
            return give(value, capabilities(core), true);
        case PERF_METRICS:
            return give(value, read_metrics(pmu), core->metrics != 0);
        case OFFCORE_RSP0:
        case OFFCORE_RSP1:
            return give(value, pmu->offcore[msr - OFFCORE_RSP0], core->offcore_bits != 0);
        case PEBS_LD_LAT:
            return give(value, pmu->load_latency, core->offcore_bits != 0);
        case TSX_FORCE_ABORT:
            return give(value, pmu->force_abort, option_is_on(OPTION_TSX_FORCE_ABORT));
        case PEBS_FRONTEND:
            return give(value, pmu->frontend, core->frontend_bits != 0);
        default:
            return false;
    }
}

/* A register with no bits does not exist. */
static bool store(uint64_t* target, uint64_t value, uint64_t bits) {
    if (!bits || value & ~bits) {
        return false;
    }
    *target = value;
    return true;
}

static bool store_count(struct counter* counter, uint64_t value, uint64_t bits) {
    const bool stored = store(&counter->value, value, bits);
    counter->period = stored ? bits - value + 1 : counter->period;
    return stored;
}

static bool write_msr(struct pmu* pmu, uint32_t msr, uint64_t value) {
    const struct core* core = pmu->core;
    const uint64_t width = low_bits(core->counter_bits);
    msr = first_address(core, msr);
    if (msr - PMC0 < core->general_counters) {
        return store_count(&pmu->general[msr - PMC0], (uint64_t)(int32_t)value & width, width);
    }
    if (msr - A_PMC0 < core->general_counters) {
        return store_count(&pmu->general[msr - A_PMC0], value, core->full_width_writes ? width : 0);
    }
    if (msr - PERFEVTSEL0 < core->general_counters) {
        const uint64_t bits = low_bits(32) ^ (has_any_thread(core) ? 0 : SELECT_ANY_THREAD);
        const uint64_t equal_and_unit_mask_2 = core->version >= 6 ? 0xff1ULL << 36 : 0;
        return store(&pmu->select[msr - PERFEVTSEL0], value, bits | equal_and_unit_mask_2);
    }
    if (has_fixed(core, msr - FIXED_CTR0)) {
        return store_count(&pmu->fixed[msr - FIXED_CTR0], value, width);
    }
    switch (msr) {
        case FIXED_CTR_CTRL:
            return store(&pmu->fixed_control, value, fixed_control_bits(core));
        case GLOBAL_CTRL:
            return store(&pmu->global_control, value, counter_bits(core));
        case GLOBAL_STATUS_RESET:
            return !(value & ~status_bits(core)) &&
                   store(&pmu->global_status, pmu->global_status & ~value, UINT64_MAX);
        case GLOBAL_STATUS_SET:
            return core->version >= 4 && !(value & condition_changed) &&
                   store(&pmu->global_status, pmu->global_status | value, status_bits(core));
        case DEBUGCTL:
            return store(&pmu->debug_control, value, 0xffc3);
        case PERF_METRICS:
            return write_metrics(pmu, value);
        case OFFCORE_RSP0:
        case OFFCORE_RSP1:
            return store(&pmu->offcore[msr - OFFCORE_RSP0], value, core->offcore_bits);
        case PEBS_LD_LAT:
            return store(&pmu->load_latency, value, core->offcore_bits ? 0xffff : 0);
        case TSX_FORCE_ABORT:
            return store(&pmu->force_abort, value, option_is_on(OPTION_TSX_FORCE_ABORT));
        case PEBS_FRONTEND:
            return store(&pmu->frontend, value, core->frontend_bits);
        default:
            return false;
    }
}

static bool rdpmc(const struct pmu* pmu, uint32_t index, uint64_t* value) {
    const uint32_t fixed = 1U << 30;
    const uint32_t metrics = 1U << 29;
    if (index < pmu->core->general_counters) {
        return read_msr(pmu, PMC0 + index, value);
    }
    if (has_fixed(pmu->core, index - fixed)) {
        return read_msr(pmu, FIXED_CTR0 + index - fixed, value);
    }
    return index == metrics && read_msr(pmu, PERF_METRICS, value);
}

/* Only demand data reads happen. Bit 16 takes any response, and bits 18 to 21 are the L3 hits. */
static enum signal offcore_signal(uint64_t filter) {
    if (!(filter & 1) || !(filter >> 16)) {
        return SIGNAL_NONE;
    }
    if (filter >> 16 & 1) {
        return SIGNAL_L2_MISSES;
    }
    return filter >> 18 & 0xf ? SIGNAL_LLC_HITS : SIGNAL_LLC_MISSES;
}

static enum signal general_signal(const struct pmu* pmu, unsigned counter) {
    const uint64_t select = pmu->select[counter];
    const unsigned counter_mask = select >> 24 & 0xff;
    if ((counter_mask && select & SELECT_INVERT) || select >> 32) {
        return SIGNAL_NONE;
    }
    /* The microcode has this counter, unless transactions are made to abort. */
    if (counter == TSX_COUNTER && option_is_on(OPTION_TSX_FORCE_ABORT) && !pmu->force_abort) {
        return SIGNAL_NONE;
    }
    for (int i = 0; pmu->core->offcore_bits && i < 2; i++) {
        if ((select & 0xffff) == pmu->core->offcore_events[i]) {
            return offcore_signal(pmu->offcore[i]);
        }
    }
    return core_signal(pmu->core, counter, select & 0xff, select >> 8 & 0xff, counter_mask);
}

static void rewire(struct pmu* pmu) {
    static const enum signal fixed_signals[MAX_FIXED] = {
        SIGNAL_INSTRUCTIONS,    SIGNAL_CYCLES,       SIGNAL_REFERENCE_CYCLES, SIGNAL_SLOTS,
        SIGNAL_BAD_SPECULATION, SIGNAL_RAW_FRONTEND, SIGNAL_RETIRING};
    const struct core* core = pmu->core;
    const uint64_t enabled = pmu->global_status & counters_frozen ? 0 : pmu->global_control;
    pmu->wiring[RING_KERNEL] = pmu->wiring[RING_USER] = (struct wiring){0};

    for (unsigned i = 0; i < pmu->core->general_counters; i++) {
        const uint64_t select = pmu->select[i];
        if (enabled >> i & 1 && select & SELECT_ENABLE) {
            const struct wire wire = {&pmu->general[i], general_signal(pmu, i), i, select & SELECT_INTERRUPT,
                                      (select & 0xffff) == 0x01c0 && core->all_instructions.shortest
                                          ? core->all_instructions
                                          : core->any_event};
            pmu_connect(pmu, wire, select & SELECT_KERNEL, select & SELECT_USER);
        }
    }
    for (unsigned i = 0; i < MAX_FIXED; i++) {
        const unsigned control = enabled >> (FIRST_FIXED_BIT + i) & 1 ? fixed_control(pmu, i) : 0;
        const struct wire wire = {&pmu->fixed[i], fixed_signals[i], FIRST_FIXED_BIT + i,
                                  control & FIXED_INTERRUPT, core->any_event};
        pmu_connect(pmu, wire, control & FIXED_KERNEL, control & FIXED_USER);
        if (i == SLOTS_COUNTER && enabled & metrics_bit) {
            pmu->wiring[RING_KERNEL].counts_metrics = control & FIXED_KERNEL;
            pmu->wiring[RING_USER].counts_metrics = control & FIXED_USER;
        }
    }
}

static void on_interrupt(struct pmu* pmu) {
    if (!(pmu->debug_control & FREEZE_ON_PMI)) {
        return;
    }
    if (pmu->core->version >= 4) {
        pmu->global_status |= counters_frozen;
    } else {
        pmu->global_control = 0;
    }
    rewire(pmu);
}

const struct vendor_operations intel_operations = {
    .claims = claims,
    .read = read_msr,
    .write = write_msr,
    .rdpmc = rdpmc,
    .cpuid = intel_cpuid,
    .rewire = rewire,
    .on_interrupt = on_interrupt,
    .interrupt_masks_lvt = true,
    .cycles_event = 0x3c,
};
