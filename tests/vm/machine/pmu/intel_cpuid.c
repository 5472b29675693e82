// SPDX-License-Identifier: GPL-2.0
/* What CPUID says of Intel's PMU: SDM volume 2, leaves 0AH, 1AH, 1CH and 23H. */
#include "options.h"
#include "pmu.h"

/* A hybrid CPU gives there only the counters that all of its cores have. */
static struct cpuid describe_counters(const struct core* core) {
    const unsigned general = core->shared_general ? core->shared_general : core->general_counters;
    const unsigned fixed = core->shared_general ? 3 : (unsigned)__builtin_popcount(core->fixed_mask);
    const unsigned events = fixed > 3 ? 8 : 7; /* the last is slots */
    const uint32_t any_thread_deprecated = core->version >= 5 ? 1U << 15 : 0;
    return (struct cpuid){
        .eax = events << 24 | core->counter_bits << 16 | general << 8 | core->version,
        .ebx = option_is_on(OPTION_HIDES_CACHE_MISSES) ? 1U << 4 : 0,
        .ecx = core->version >= 5 ? (uint32_t)low_bits(fixed) : 0,
        .edx = any_thread_deprecated | core->counter_bits << 5 | fixed,
    };
}

/* Subleaf 0 lists the others and the new bits of an event select; 1 has this core's counters, 3 its events.
 */
static struct cpuid describe_extension(const struct core* core, uint32_t subleaf) {
    switch (subleaf) {
        case 0:
            return (struct cpuid){.eax = 0xb, .ebx = core->version >= 6 ? 3 : 0};
        case 1:
            return (struct cpuid){.eax = (uint32_t)low_bits(core->general_counters), .ebx = core->fixed_mask};
        case 3:
            return (struct cpuid){.eax = 0x7f};
        default:
            return (struct cpuid){0};
    }
}

static void describe_features(const struct core* core, uint32_t subleaf, struct cpuid* answer) {
    if (subleaf == 0) {
        answer->eax |= core->has_leaf_23; /* the last subleaf */
        answer->edx |=
            (core->hybrid_type ? 1U << 15 : 0) | (option_is_on(OPTION_TSX_FORCE_ABORT) ? 1U << 13 : 0);
        answer->edx |= core->recorder == RECORDER_ARCHITECTURAL ? 1U << 19 : 0;
    } else if (subleaf == 1 && core->has_leaf_23) {
        answer->eax |= 1U << 8;
    }
}

void intel_cpuid(const struct core* core, uint32_t leaf, uint32_t subleaf, struct cpuid* answer) {
    if (leaf == 1) {
        answer->ecx |= 1U << 15; /* PDCM: PERF_CAPABILITIES exists */
    } else if (leaf == 7) {
        describe_features(core, subleaf, answer);
    } else if (leaf == 0xa) {
        *answer = describe_counters(core);
    } else if (leaf == 0x1a && core->hybrid_type) {
        *answer = (struct cpuid){.eax = (uint32_t)core->hybrid_type << 24 | (core->has_leaf_23 ? 3 : 1)};
    } else if (leaf == 0x1c && core->recorder == RECORDER_ARCHITECTURAL) {
        /* Depths 8, 16 and 32; filters by mode and by type; records with prediction, cycles and type. */
        *answer = (struct cpuid){.eax = 0xb, .ebx = 0x3, .ecx = 0x7};
    } else if (leaf == 0x23 && core->has_leaf_23) {
        *answer = describe_extension(core, subleaf);
    }
}
