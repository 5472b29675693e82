// SPDX-License-Identifier: GPL-2.0
/* From Intel's SDM, volume 4, and AMD's PPR for family 19h. See "Energy" in docs/test-machine.md. */
#include "rapl.h"

#include <stdatomic.h>

enum { RAPL_CPUS = 64, CORES_PERCENT = 60, DRAM_PERCENT = 10, INTEL_UNIT = 14, SMALL_UNIT = 16 };
enum { MODEL_PENRYN = 0x17, MODEL_SKYLAKE_SP = 0x55, MODEL_ICELAKE_SP = 0x6a, MODEL_ALDER_LAKE = 0x97 };

static _Atomic uint64_t spent_by_cpu[RAPL_CPUS];

void rapl_reset(void) {
    for (unsigned cpu = 0; cpu < RAPL_CPUS; cpu++) {
        spent_by_cpu[cpu] = 0;
    }
}

uint64_t rapl_spend(unsigned cpu, uint64_t microjoules) {
    spent_by_cpu[cpu] += microjoules;
    uint64_t total = 0;
    for (unsigned other = 0; other < RAPL_CPUS; other++) {
        total += spent_by_cpu[other];
    }
    return total;
}

/* It starts at one joule, since Linux takes a counter at zero for one that is not there. */
static uint32_t count_of(uint64_t microjoules, unsigned percent, unsigned unit) {
    return (uint32_t)((((unsigned __int128)microjoules * percent << unit) / 100000000) + (1U << unit));
}

/* Beside the energy's unit, the usual ones for power and time. */
static uint64_t units_with(unsigned energy_unit) {
    return 0xa0003 | energy_unit << 8;
}

static bool read_intel(unsigned model, uint32_t msr, uint64_t* value) {
    const uint64_t spent = rapl_spend(0, 0);
    const bool has_small_dram_unit = model == MODEL_SKYLAKE_SP || model == MODEL_ICELAKE_SP;
    if (msr == 0x606) {
        *value = units_with(INTEL_UNIT);
    } else if (msr == 0x611) {
        *value = count_of(spent, 100, INTEL_UNIT);
    } else if (msr == 0x639) {
        *value = count_of(spent, CORES_PERCENT, INTEL_UNIT);
    } else if (msr == 0x619 && model != MODEL_ALDER_LAKE) {
        *value = count_of(spent, DRAM_PERCENT, has_small_dram_unit ? SMALL_UNIT : INTEL_UNIT);
    } else {
        return false;
    }
    return true;
}

static bool read_amd(unsigned cpu, uint32_t msr, uint64_t* value) {
    if (msr == 0xc0010299) {
        *value = units_with(SMALL_UNIT);
    } else if (msr == 0xc001029a) {
        *value = count_of(spent_by_cpu[cpu], CORES_PERCENT, SMALL_UNIT);
    } else if (msr == 0xc001029b) {
        *value = count_of(rapl_spend(0, 0), 100, SMALL_UNIT);
    } else {
        return false;
    }
    return true;
}

bool rapl_read(const struct core* core, uint32_t signature, unsigned cpu, uint32_t msr, uint64_t* value) {
    const unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    if (core->vendor == VENDOR_INTEL) {
        return model != MODEL_PENRYN && read_intel(model, msr, value);
    }
    return core->vendor == VENDOR_AMD && read_amd(cpu, msr, value);
}

uint32_t rapl_features(const struct core* core, uint32_t leaf) {
    return core->vendor == VENDOR_AMD && leaf == 0x80000007 ? 1U << 14 : 0;
}
