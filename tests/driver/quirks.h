/* Linux's perf driver as the judge of what a misbehaving PMU can still give. */
#pragma once

#include <stdint.h>

enum { MOST_EVENTS = 4 };

/* The samples that each driver takes of `work`, from this many events of user mode with one raw code. */
int samples_from_perf(uint16_t code, int events, uint32_t period, void (*work)(void));
int samples_from_driver(uint16_t code, int events, uint32_t period, void (*work)(void));

/* Sets the model's options, and loads the driver again so that it probes the new CPU. */
void behave(const char* options);

/* The kernel's reports of NMIs that nobody claimed. Clears its log. */
int take_unknown_nmis(void);
