/* SPDX-License-Identifier: GPL-2.0 */
/* Ways in which real hardware, firmware and hypervisors depart from a well-behaved PMU. */
#ifndef SEPIA_PMU_OPTIONS_H
#define SEPIA_PMU_OPTIONS_H

#include <stdbool.h>

/* docs/test-machine.md describes each. */
enum pmu_option {
    OPTION_STRAY_INTERRUPTS,
    OPTION_REPEATS_ON_UNMASK,
    OPTION_MASKS_LVT,
    OPTION_LATE_NMIS,
    OPTION_LOST_INTERRUPTS,
    OPTION_IGNORES_WRITES,
    OPTION_FIRMWARE_COUNTER,
    OPTION_TSX_FORCE_ABORT,
    OPTION_HIDES_CACHE_MISSES,
    OPTION_NO_BRANCH_FREEZE,
    OPTION_COUNT
};

/* Replaces the options of all CPUs by these, such as "masks-lvt+late-nmis". False for an unknown name. */
bool options_set(const char* names);

bool option_is_on(enum pmu_option option);

#endif
