/* SPDX-License-Identifier: GPL-2.0 */
/* The energy counters of the machine's one package. They move only when a program spends energy. */
#ifndef SEPIA_PMU_RAPL_H
#define SEPIA_PMU_RAPL_H

#include <stdbool.h>
#include <stdint.h>

#include "cores.h"

void rapl_reset(void);

/* Returns the package's microjoules since the reset. */
uint64_t rapl_spend(unsigned cpu, uint64_t microjoules);

/* False for a register that is not RAPL's on this CPU. `signature` is EAX of CPUID leaf 1. */
bool rapl_read(const struct core* core, uint32_t signature, unsigned cpu, uint32_t msr, uint64_t* value);

/* What to add to EDX of a CPUID leaf. */
uint32_t rapl_features(const struct core* core, uint32_t leaf);

#endif
