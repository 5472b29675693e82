// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters, with and without PerfMonV2: APM volume 2, "Performance Monitoring Counters". */
#include "options.h"
#include "pmu.h"

enum { DEBUGCTL = 0x1d9, DEBUGCTL_BITS = 0x183f };

static const uint32_t global_status = 0xc0000300;
static const uint32_t global_control = 0xc0000301;
static const uint32_t global_status_clear = 0xc0000302;
static const uint32_t global_status_set = 0xc0000303;
static const uint32_t legacy_select0 = 0xc0010000; /* four selects, then four counters */
static const uint32_t core_select0 = 0xc0010200;   /* selects and counters in turn */

static const uint64_t guest_only = 1ULL << 40;
static const uint64_t host_only = 1ULL << 41;
static const uint64_t select_bits = 0x30fffd7ffffULL;

static bool claims(uint32_t msr) {
    return msr - global_status < 4 || msr - legacy_select0 < 8 || msr - core_select0 < 32;
}

/* The legacy addresses are other names for the first four counters. */
static uint32_t core_offset(uint32_t msr) {
    const uint32_t legacy = msr - legacy_select0;
    return legacy < 8 ? legacy % 4 * 2 + legacy / 4 : msr - core_select0;
}

static bool read_msr(const struct pmu* pmu, uint32_t msr, uint64_t* value) {
    const uint32_t offset = core_offset(msr);
    if (offset / 2 < pmu->core->general_counters) {
        *value = offset % 2 ? pmu->general[offset / 2].value : pmu->select[offset / 2];
        return true;
    }
    *value = 0;
    if (msr == DEBUGCTL) {
        *value = pmu->debug_control;
        return true;
    }
    if (msr == global_status) {
        *value = pmu->global_status;
    } else if (msr == global_control) {
        *value = pmu->global_control;
    }
    return pmu->core->version >= 2 && msr - global_status < 4;
}

static bool write_global(struct pmu* pmu, uint32_t msr, uint64_t value) {
    const uint64_t counters = low_bits(pmu->core->general_counters);
    if (msr == global_control && !(value & ~counters)) {
        pmu->global_control = value;
    } else if (msr == global_status_clear) {
        pmu->global_status &= ~value; /* Linux writes ones to the reserved bits here. */
    } else if (msr == global_status_set) {
        pmu->global_status |= value & counters;
    } else {
        return false;
    }
    return true;
}

static bool write_msr(struct pmu* pmu, uint32_t msr, uint64_t value) {
    const uint32_t offset = core_offset(msr);
    if (msr == DEBUGCTL && !(value & ~(uint64_t)DEBUGCTL_BITS)) {
        pmu->debug_control = value;
        return true;
    }
    if (offset / 2 >= pmu->core->general_counters) {
        return pmu->core->version >= 2 && write_global(pmu, msr, value);
    }
    if (value & ~(offset % 2 ? low_bits(pmu->core->counter_bits) : select_bits)) {
        return false;
    }
    *(offset % 2 ? &pmu->general[offset / 2].value : &pmu->select[offset / 2]) = value;
    return true;
}

static bool rdpmc(const struct pmu* pmu, uint32_t index, uint64_t* value) {
    return index < pmu->core->general_counters && read_msr(pmu, core_select0 + 2 * index + 1, value);
}

static void cpuid(const struct core* core, uint32_t leaf, uint32_t subleaf, struct cpuid* answer) {
    (void)subleaf;
    if (leaf == 0x80000001) {
        answer->ecx |= 1U << 23; /* PerfCtrExtCore */
    } else if (leaf == 0x80000022 && core->version >= 2) {
        /* PerfMonV2, LbrExtV2 with 16 records, and their freeze */
        *answer = (struct cpuid){.eax = option_is_on(OPTION_NO_BRANCH_FREEZE) ? 0x3 : 0x7,
                                 .ebx = 16 << 4 | core->general_counters};
    }
}

static enum signal selected_signal(const struct pmu* pmu, unsigned counter) {
    const uint64_t select = pmu->select[counter];
    const unsigned counter_mask = select >> 24 & 0xff;
    if ((select & (guest_only | host_only)) == guest_only || (counter_mask && select & SELECT_INVERT)) {
        return SIGNAL_NONE;
    }
    return core_signal(pmu->core, counter, (select >> 24 & 0xf00) | (select & 0xff), select >> 8 & 0xff,
                       counter_mask);
}

static void rewire(struct pmu* pmu) {
    pmu->wiring[RING_KERNEL] = pmu->wiring[RING_USER] = (struct wiring){0};
    for (unsigned i = 0; i < pmu->core->general_counters; i++) {
        const uint64_t select = pmu->select[i];
        if (pmu->global_control >> i & 1 && select & SELECT_ENABLE) {
            const struct wire wire = {.counter = &pmu->general[i],
                                      .signal = selected_signal(pmu, i),
                                      .status_bit = i,
                                      .interrupts = select & SELECT_INTERRUPT};
            pmu_connect(pmu, wire, select & SELECT_KERNEL, select & SELECT_USER);
        }
    }
}

const struct vendor_operations amd_operations = {
    .claims = claims,
    .read = read_msr,
    .write = write_msr,
    .rdpmc = rdpmc,
    .cpuid = cpuid,
    .rewire = rewire,
    .cycles_event = 0x76,
};
