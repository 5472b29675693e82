/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's last branch records, of whichever kind its core has. */
#ifndef SEPIA_PMU_BRANCHES_H
#define SEPIA_PMU_BRANCHES_H

#include <stdbool.h>
#include <stdint.h>

#include "branch_type.h"

enum { MAX_BRANCHES = 32 };

struct pmu;

/* A ring. The kinds that have no top-of-stack register number its records by age. */
struct branch_stack {
    struct branch_record {
        uint64_t from, to, info;
    } records[MAX_BRANCHES];
    uint64_t top;
    uint64_t depth;
    uint64_t filter;      /* LBR_SELECT, or the architectural LBR_CTL */
    uint64_t amd_control; /* DBG_EXTN_CFG */
    uint64_t recorded_at; /* in instructions; 0 if nothing was since recording began */
    bool freeze_is_due;
};

struct branch {
    enum branch_type type;
    uint64_t from, to;
    uint64_t instructions; /* that this CPU has run */
    uint64_t cycle_rate;
};

/* As in struct vendor_operations. */
bool branches_claim(uint32_t msr);
bool branches_read(struct pmu* pmu, uint32_t msr, uint64_t* value);
bool branches_write(struct pmu* pmu, uint32_t msr, uint64_t value);

bool branches_are_enabled(const struct pmu* pmu);
void branches_record(struct pmu* pmu, const struct branch* branch);

/* An overflow's interrupt is raised as a block starts. Its freeze takes hold here, once that has ended. */
void branches_freeze_if_due(struct pmu* pmu);

/* As a debug exception does. */
void branches_disable(struct pmu* pmu);

#endif
