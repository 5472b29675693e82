/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out, before the PMU is taken, who else uses it and whether it works. */
#ifndef SEPIA_SURVEY_H
#define SEPIA_SURVEY_H

#include "pmu.h"

enum sepia_reason sepia_survey_cpus(u32 *culprit);

#endif
