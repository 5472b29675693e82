/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the support for Intel share. */
#ifndef SEPIA_INTEL_H
#define SEPIA_INTEL_H

#include "pmu.h"

#define MAX_FIXED_COUNTERS 7

enum sepia_reason sepia_intel_encode(const struct sepia_pmu *pmu, const struct sepia_event *event,
				     struct sepia_encoding *encoding);
void sepia_intel_probe_branches(struct sepia_pmu *pmu, u64 capabilities);

struct leaf {
	u32 eax, ebx, ecx, edx;
};

/* Any context. */
static inline struct leaf read_leaf(u32 number, u32 subleaf)
{
	struct leaf leaf = {};

	if (boot_cpu_data.cpuid_level >= (int)number)
		cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

/* Any context. @models are of family 6, and end with 0. */
static inline bool model_is_among(const u8 *models)
{
	while (*models && *models != boot_cpu_data.x86_model)
		models++;
	return boot_cpu_data.x86 == 6 && *models;
}

#endif
