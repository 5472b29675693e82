/* SPDX-License-Identifier: GPL-2.0 */
/* Borrows the PMU while there is a collection, and gives it back as it was. */
#ifndef SEPIA_CLAIM_H
#define SEPIA_CLAIM_H

#include "sepia_abi.h"

int sepia_claim_init(void);
void sepia_claim_exit(void);
enum sepia_reason sepia_claim_pmu(u32 *busy_cpu);
void sepia_release_pmu(void);

#endif
