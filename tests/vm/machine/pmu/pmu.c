// SPDX-License-Identifier: GPL-2.0
/* Counting and overflow, which are the same for both vendors. */
#include "pmu.h"

void pmu_reset(struct pmu* pmu, const struct core* core) {
    /* General counters start out globally enabled, for software that knows only event selects. */
    *pmu = (struct pmu){.core = core, .global_control = low_bits(core->general_counters)};
    pmu->branches.depth = core->recorder == RECORDER_HASWELL || core->recorder == RECORDER_AMD ? 16 : 32;
}

bool pmu_has_overflowed(const struct pmu* pmu) {
    return pmu->global_status & low_bits(FIRST_FIXED_BIT + MAX_FIXED);
}

void pmu_connect(struct pmu* pmu, struct wire wire, bool in_kernel, bool in_user) {
    const bool wanted[RING_COUNT] = {[RING_KERNEL] = in_kernel, [RING_USER] = in_user};
    for (int ring = 0; ring < RING_COUNT; ring++) {
        if (wanted[ring] && wire.signal != SIGNAL_NONE) {
            pmu->wiring[ring].wires[pmu->wiring[ring].count++] = wire;
            pmu->wiring[ring].samples |= wire.interrupts;
            pmu->wiring[ring].counts_branches |= wire.signal == SIGNAL_TAKEN_BRANCHES;
        }
    }
}

int pmu_until_overflow(const struct pmu* pmu, enum ring ring, const uint64_t rates[SIGNAL_COUNT]) {
    const struct wiring* wiring = &pmu->wiring[ring];
    uint64_t instructions = 1 << 20;
    for (const struct wire* wire = wiring->wires; wire < wiring->wires + wiring->count; wire++) {
        const uint64_t rate = rates[wire->signal];
        const uint64_t events = (1ULL << pmu->core->counter_bits) - wire->counter->value;
        if (events <= (wire->counter->fraction + rate * instructions) >> RATE_SHIFT) {
            instructions = ((events << RATE_SHIFT) - wire->counter->fraction + rate - 1) / rate;
        }
    }
    return (int)instructions;
}

static void advance(struct counter* counter, uint64_t rate, unsigned instructions) {
    const uint64_t events = counter->fraction + rate * instructions;
    counter->value += events >> RATE_SHIFT;
    counter->fraction = (uint32_t)events;
}

/* The errata leave open what goes wrong, so the model does what shows best: it raises no interrupt. */
static bool meets_erratum(const struct wire* wire) {
    const uint64_t period = wire->counter->period;
    return period < wire->erratum.shortest || period & wire->erratum.zero_bits;
}

unsigned pmu_count(struct pmu* pmu, enum ring ring, const uint64_t rates[SIGNAL_COUNT],
                   unsigned instructions) {
    const struct wiring* wiring = &pmu->wiring[ring];
    const uint64_t largest = low_bits(pmu->core->counter_bits);
    unsigned overflows = 0;

    for (const struct wire* wire = wiring->wires; wire < wiring->wires + wiring->count; wire++) {
        advance(wire->counter, rates[wire->signal], instructions);
        if (wire->counter->value > largest) {
            wire->counter->value &= largest;
            pmu->global_status |= 1ULL << wire->status_bit;
            pmu->errata += wire->interrupts && meets_erratum(wire);
            overflows += wire->interrupts && !meets_erratum(wire);
        }
    }
    for (unsigned i = 0; wiring->counts_metrics && i < pmu->core->metrics; i++) {
        advance(&pmu->metrics[i], rates[SIGNAL_RETIRING + i], instructions);
    }
    return overflows;
}
