// SPDX-License-Identifier: GPL-2.0
/* Which counters, registers and periods suit an event on Intel. All of it runs in process context.
 */
#include <linux/topology.h>

#include "intel.h"

#define UMASK_FIRST_METRIC 0x80
#define CODE_MASK 0xffffULL

static u64 counters_for(const struct sepia_event *event)
{
	bool plain = !event->cmask && !(event->flags & (SEPIA_EVENT_EDGE | SEPIA_EVENT_INVERT));

	if (!event->select) {
		if (plain && event->umask >= 1 && event->umask <= MAX_FIXED_COUNTERS)
			return BIT_ULL(SEPIA_FIRST_FIXED + event->umask - 1);
		if (plain && !event->period && (event->umask & ~7) == UMASK_FIRST_METRIC)
			return BIT_ULL(SEPIA_FIRST_METRIC + event->umask - UMASK_FIRST_METRIC);
		return 0;
	}
	if (plain && !event->umask && event->select == 0xc0) /* instructions */
		return GENERAL_COUNTERS | BIT_ULL(SEPIA_FIRST_FIXED);
	if (plain && !event->umask && event->select == 0x3c) /* cycles */
		return GENERAL_COUNTERS | BIT_ULL(SEPIA_FIRST_FIXED + 1);
	return GENERAL_COUNTERS;
}

static void offer_extra(const struct sepia_pmu *pmu, struct sepia_encoding *encoding,
			enum sepia_extra index, u16 code)
{
	if (!pmu->extra_msr[index])
		return;
	encoding->choices[encoding->choice_count].index = index;
	encoding->choices[encoding->choice_count++].code = code;
}

/* The fixed list of events that take an extra register. Offcore events have a twin. */
static void offer_extras(const struct sepia_pmu *pmu, struct sepia_encoding *encoding)
{
	u16 code = encoding->select & CODE_MASK;

	switch (code) {
	case 0x01b7:
	case 0x01bb:
	case 0x02b7:
		offer_extra(pmu, encoding, EXTRA_OFFCORE_0, 0x01b7);
		offer_extra(pmu, encoding, EXTRA_OFFCORE_1, pmu->atom ? 0x02b7 : 0x01bb);
		break;
	case 0x012a:
	case 0x012b:
		offer_extra(pmu, encoding, EXTRA_OFFCORE_0, 0x012a);
		offer_extra(pmu, encoding, EXTRA_OFFCORE_1, 0x012b);
		break;
	case 0x01c6:
	case 0x02c6:
	case 0x03c6:
	case 0x40ad:
	case 0x04c2:
		offer_extra(pmu, encoding, EXTRA_FRONTEND, code);
		break;
	}
}

/* CPUID withdraws an event that has an erratum, or that a hypervisor does not pass on. */
static bool is_withdrawn(const struct sepia_pmu *pmu, u16 code)
{
	static const u16 architectural[] = {
		0x003c, 0x00c0, 0x013c, 0x4f2e, 0x412e, 0x00c4, 0x00c5
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(architectural); i++)
		if (architectural[i] == code)
			return pmu->withdrawn_events & BIT(i);
	return false;
}

static void limit_period(struct sepia_encoding *encoding)
{
	static const u8 nehalem[] = { 0x1a, 0x1e, 0x1f, 0x2e, 0 };
	static const u8 haswell[] = { 0x3c, 0x3f, 0x45, 0x46, 0 };
	static const u8 broadwell[] = { 0x3d, 0x47, 0x4f, 0x56, 0 };
	bool all_instructions = (encoding->select & CODE_MASK) == 0x01c0;

	/* Armed any closer, two counters can keep the handler busy for ever. */
	if (model_is_among(nehalem) || model_is_among(haswell))
		encoding->shortest = 32;
	/* Errata HSW11 and BDM11, then BDM55. */
	if (all_instructions && (model_is_among(haswell) || model_is_among(broadwell)))
		encoding->shortest = 128;
	if (all_instructions && model_is_among(broadwell))
		encoding->step = 64;
}

/* Errata BJ122, BV98 and HSD29: the memory events leak into the sibling's counter of that number.
 */
static bool corrupts_sibling(const struct sepia_event *event)
{
	static const u8 sandy_bridge_to_haswell[] = { 0x2a, 0x2d, 0x3a, 0x3e, 0x3c,
						      0x3f, 0x45, 0x46, 0 };
	unsigned int cpu;

	if (event->select < 0xd0 || event->select > 0xd3 ||
	    !model_is_among(sandy_bridge_to_haswell))
		return false;
	for_each_online_cpu(cpu)
		if (cpumask_weight(topology_sibling_cpumask(cpu)) > 1)
			return true;
	return false;
}

enum sepia_reason sepia_intel_encode(const struct sepia_pmu *pmu, const struct sepia_event *event,
				     struct sepia_encoding *encoding)
{
	if (event->select > 0xff || (event->umask > 0xff && !pmu->wide_umask))
		return SEPIA_REFUSED_EVENT;
	if (corrupts_sibling(event))
		return SEPIA_REFUSED_SIBLING_ERRATUM;
	limit_period(encoding);
	encoding->select |= (u64)(event->umask >> 8) << 40;
	encoding->counters = counters_for(event);
	if (is_withdrawn(pmu, encoding->select & CODE_MASK))
		encoding->counters &= ~GENERAL_COUNTERS;
	if (event->extra) {
		offer_extras(pmu, encoding);
		if (!encoding->choice_count)
			return SEPIA_REFUSED_EXTRA;
	}
	return SEPIA_REFUSED_NOTHING;
}
