// SPDX-License-Identifier: GPL-2.0
/*
 * The module is compiled as one unit, as the kernel's scheduler is: the kernel's headers are read
 * once, which builds it five times faster, and the NMI path is inlined across files.
 */
#include "access.c"
#include "amd.c"
#include "branches.c"
#include "claim.c"
#include "collection.c"
#include "counters.c"
#include "device.c"
#include "energy.c"
#include "hooks.c"
#include "intel.c"
#include "intel_branches.c"
#include "intel_events.c"
#include "lane.c"
#include "mappings.c"
#include "module.c"
#include "nmi.c"
#include "plan.c"
#include "pmu.c"
#include "ring.c"
#include "sample.c"
#include "stack.c"
#include "survey.c"
#include "tasks.c"
#include "watch.c"
