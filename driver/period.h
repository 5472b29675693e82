/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses an event's next period: to hold a frequency, and to keep NMIs from taking the CPU. */
#ifndef SEPIA_PERIOD_H
#define SEPIA_PERIOD_H

#include "collection.h"

#define HOT_STREAK 16 /* so that one slow NMI throttles nothing */
#define MAX_STRETCH 26

/* NMI. Rises fast, to get away from a poor first guess; one long stall only halves it. */
static inline void sepia_period_follow_rate(struct sepia_tally *tally, u32 events, u32 nanoseconds)
{
	u64 ideal = (u64)events * tally->target_ns / max(nanoseconds, 1U);
	u64 period = tally->period;

	if (ideal > 2 * period || ideal < period / 2)
		period = clamp(ideal, period / 2, period * 8);
	else
		period = (3 * period + ideal) / 4;
	tally->period = clamp_t(u64, period, SEPIA_MIN_PERIOD, SEPIA_MAX_PERIOD);
}

/*
 * NMI. Throttles by stretching the period, so samples get rarer but keep their true weight.
 *
 * A sample is hot if the CPU had less than @needed_gap of its own since the last NMI, or if the
 * counter ran on for much of a period. The second catches an NMI whose own entry and exit overflow
 * the counter again, which no clock inside the handler sees. Only the entry shows in @overshoot,
 * so an event that counts the kernel is held to a far smaller share.
 */
static __always_inline void sepia_period_throttle(struct sepia_tally *tally, u64 gap,
						  u64 needed_gap, u64 overshoot)
{
	u32 allowed = tally->armed >> (tally->flags & SEPIA_EVENT_KERNEL ? 4 : 1);

	if (unlikely(gap < needed_gap || overshoot > allowed)) {
		if (++tally->hot_streak >= HOT_STREAK && tally->stretch < MAX_STRETCH) {
			tally->stretch++;
			tally->hot_streak = 0;
		}
		return;
	}
	tally->hot_streak = 0;
	if (unlikely(tally->stretch) && gap > 4 * needed_gap && overshoot < allowed / 4)
		tally->stretch--;
}

/* NMI. */
static __always_inline u32 sepia_period_next(const struct sepia_tally *tally)
{
	return min_t(u64, (u64)tally->period << tally->stretch, SEPIA_MAX_PERIOD);
}

#endif
