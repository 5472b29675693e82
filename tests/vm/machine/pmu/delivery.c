// SPDX-License-Identifier: GPL-2.0
/* Interrupts that come late, for no reason, or never. */
#include "delivery.h"

#include "options.h"

enum {
    LATENCY = 5000, /* longer than a handler, so that late NMIs do not merge */
    STRAY_EVERY = 30,
    STRAY_DISTANCE = 20000,
    LOST_EVERY = 500,
};

static int nearer(int instructions, int distance) {
    return distance > 0 && distance < instructions ? distance : instructions;
}

int delivery_limit(const struct delivery* delivery, int instructions, bool sampling) {
    return nearer(nearer(instructions, delivery->until_queued), sampling ? delivery->until_stray : 0);
}

static bool arrives(int* distance, int instructions) {
    if (*distance == 0) {
        return false;
    }
    *distance = *distance > instructions ? *distance - instructions : 0;
    return *distance == 0;
}

static bool is_every(struct delivery* delivery, unsigned overflows) {
    delivery->overflows = (delivery->overflows + 1) % overflows;
    return delivery->overflows == 0;
}

/* Whether the overflows interrupt at once. */
static bool send(struct delivery* delivery, unsigned overflows) {
    if (option_is_on(OPTION_LOST_INTERRUPTS)) {
        if (is_every(delivery, LOST_EVERY)) {
            return false;
        }
    } else if (option_is_on(OPTION_STRAY_INTERRUPTS) && is_every(delivery, STRAY_EVERY)) {
        delivery->until_stray = STRAY_DISTANCE;
    }
    if (!option_is_on(OPTION_LATE_NMIS)) {
        return true;
    }
    delivery->queued += overflows;
    return false;
}

bool delivery_advance(struct delivery* delivery, int instructions, unsigned overflows, bool sampling) {
    bool interrupts = arrives(&delivery->until_queued, instructions);
    delivery->queued -= interrupts;
    if (sampling && arrives(&delivery->until_stray, instructions)) {
        interrupts |= option_is_on(OPTION_STRAY_INTERRUPTS);
    }
    if (overflows) {
        interrupts |= send(delivery, overflows);
    }
    if (delivery->queued && delivery->until_queued == 0) {
        delivery->until_queued = LATENCY;
    }
    return interrupts;
}

void delivery_repeat(struct delivery* delivery) {
    delivery->queued++;
    delivery->until_queued = 1;
}
