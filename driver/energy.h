/* SPDX-License-Identifier: GPL-2.0 */
/* The energy counters (RAPL). */
#ifndef SEPIA_ENERGY_H
#define SEPIA_ENERGY_H

#include "sepia_abi.h"

int sepia_read_energy(struct sepia_energy *energy);

#endif
