/* SPDX-License-Identifier: GPL-2.0 */
/* The events that each core can count. Every table ends in SIGNAL_NONE. */
#ifndef SEPIA_PMU_EVENTS_H
#define SEPIA_PMU_EVENTS_H

#include "rates.h"

struct event {
    uint16_t select;
    uint8_t unit_mask;
    uint8_t counter_mask;
    uint16_t counters; /* a bit for each general counter on which it works */
    enum signal signal;
};

extern const struct event architectural_events[];
extern const struct event big_core_events[];
extern const struct event broadwell_events[];
extern const struct event haswell_events[];
extern const struct event skylake_events[];
extern const struct event ice_lake_events[];
extern const struct event golden_cove_events[];
extern const struct event lion_cove_events[];
extern const struct event gracemont_events[];
extern const struct event zen_events[];
extern const struct event zen4_events[];

#endif
