/* SPDX-License-Identifier: GPL-2.0 */
/* When one CPU's overflows reach its local APIC: at once, unless an option says otherwise. */
#ifndef SEPIA_PMU_DELIVERY_H
#define SEPIA_PMU_DELIVERY_H

#include <stdbool.h>

/* Distances are in instructions, and 0 means that nothing is on its way. */
struct delivery {
    unsigned overflows; /* since the last stray or lost interrupt */
    unsigned queued;    /* interrupts that are on their way */
    int until_queued;
    int until_stray;
};

/* Shortens a run of instructions so that it ends where the next interrupt is due. */
int delivery_limit(const struct delivery* delivery, int instructions, bool sampling);

/* Whether to interrupt after these instructions. `sampling`: a counter that interrupts has counted them. */
bool delivery_advance(struct delivery* delivery, int instructions, unsigned overflows, bool sampling);

/* One more interrupt, at once. */
void delivery_repeat(struct delivery* delivery);

#endif
