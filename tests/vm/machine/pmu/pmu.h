/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's performance monitoring unit: its registers, and counting. It knows nothing of QEMU. */
#ifndef SEPIA_PMU_PMU_H
#define SEPIA_PMU_PMU_H

#include "branches.h"
#include "cores.h"

enum { MAX_GENERAL = 10, MAX_FIXED = 7, MAX_METRICS = 8, FIRST_FIXED_BIT = 32 };
enum ring { RING_KERNEL, RING_USER, RING_COUNT };

/* The bits of an event select that both vendors define alike. */
enum {
    SELECT_USER = 1 << 16,
    SELECT_KERNEL = 1 << 17,
    SELECT_INTERRUPT = 1 << 20,
    SELECT_ENABLE = 1 << 22,
    SELECT_INVERT = 1 << 23,
};

struct counter {
    uint64_t value;
    uint32_t fraction; /* of an event, carried from block to block */
    uint64_t period;   /* how far from overflow it was when it was last written */
};

/* A counter that is counting, as its control registers say. */
struct wire {
    struct counter* counter;
    enum signal signal;
    unsigned status_bit;
    bool interrupts;
    struct period_erratum erratum;
};

struct wiring {
    unsigned count;
    struct wire wires[MAX_GENERAL + MAX_FIXED];
    bool counts_metrics;
    bool counts_branches; /* the taken ones, which are no multiple of instructions */
    bool samples;         /* some wire interrupts */
};

struct pmu {
    const struct core* core;
    struct counter general[MAX_GENERAL];
    struct counter fixed[MAX_FIXED];
    struct counter metrics[MAX_METRICS]; /* in slots */
    uint64_t select[MAX_GENERAL];
    uint64_t fixed_control;
    uint64_t global_control;
    uint64_t global_status;
    uint64_t debug_control;
    uint64_t offcore[2];
    uint64_t frontend;
    uint64_t load_latency;
    uint64_t force_abort;
    struct branch_stack branches;
    unsigned errata;                  /* met, and not yet tallied */
    struct wiring wiring[RING_COUNT]; /* follows from the registers */
};

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

/* Registers that are not the vendor's, and values with reserved bits, get false: #GP. */
struct vendor_operations {
    bool (*claims)(uint32_t msr); /* whether the number is a PMU register on any of its CPUs */
    bool (*read)(const struct pmu* pmu, uint32_t msr, uint64_t* value);
    bool (*write)(struct pmu* pmu, uint32_t msr, uint64_t value);
    bool (*rdpmc)(const struct pmu* pmu, uint32_t index, uint64_t* value);
    void (*cpuid)(const struct core* core, uint32_t leaf, uint32_t subleaf, struct cpuid* answer);
    void (*rewire)(struct pmu* pmu);
    void (*on_interrupt)(struct pmu* pmu);
    bool interrupt_masks_lvt;
    uint8_t cycles_event;
};

extern const struct vendor_operations intel_operations;
extern const struct vendor_operations amd_operations;

void intel_cpuid(const struct core* core, uint32_t leaf, uint32_t subleaf, struct cpuid* answer);

static inline uint64_t low_bits(unsigned count) {
    return (1ULL << count) - 1;
}

void pmu_reset(struct pmu* pmu, const struct core* core);

/* Whether the status register shows an overflow of some counter. */
bool pmu_has_overflowed(const struct pmu* pmu);

/* For a vendor's rewire. */
void pmu_connect(struct pmu* pmu, struct wire wire, bool in_kernel, bool in_user);

/* After how many instructions the next overflow comes; at most a million or so. */
int pmu_until_overflow(const struct pmu* pmu, enum ring ring, const uint64_t rates[SIGNAL_COUNT]);

/* Counts instructions. Returns how many counters overflowed that are set to interrupt. */
unsigned pmu_count(struct pmu* pmu, enum ring ring, const uint64_t rates[SIGNAL_COUNT],
                   unsigned instructions);

#endif
