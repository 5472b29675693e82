// SPDX-License-Identifier: GPL-2.0
/* The options by name. scripts/lib/vm-qemu.sh looks the names up in this file too. */
#include "options.h"

#include <stdatomic.h>
#include <string.h>

static const char* const option_names[OPTION_COUNT] = {
    [OPTION_STRAY_INTERRUPTS] = "stray-interrupts",
    [OPTION_REPEATS_ON_UNMASK] = "repeats-on-unmask",
    [OPTION_MASKS_LVT] = "masks-lvt",
    [OPTION_LATE_NMIS] = "late-nmis",
    [OPTION_LOST_INTERRUPTS] = "lost-interrupts",
    [OPTION_IGNORES_WRITES] = "ignores-writes",
    [OPTION_FIRMWARE_COUNTER] = "firmware-counter",
    [OPTION_TSX_FORCE_ABORT] = "tsx-force-abort",
    [OPTION_HIDES_CACHE_MISSES] = "hides-cache-misses",
    [OPTION_NO_BRANCH_FREEZE] = "no-branch-freeze",
};

static atomic_uint options_on;

static unsigned find_option(const char* name, size_t length) {
    unsigned option = 0;
    while (option < OPTION_COUNT &&
           (strlen(option_names[option]) != length || memcmp(option_names[option], name, length) != 0)) {
        option++;
    }
    return option;
}

bool options_set(const char* names) {
    unsigned chosen = 0;
    for (names += strspn(names, "+"); *names; names += strspn(names, "+")) {
        const size_t length = strcspn(names, "+");
        const unsigned option = find_option(names, length);
        if (option == OPTION_COUNT) {
            return false;
        }
        chosen |= 1U << option;
        names += length;
    }
    options_on = chosen;
    return true;
}

bool option_is_on(enum pmu_option option) {
    return options_on >> option & 1;
}
