// Reads the Python frames of the calling thread, for a shim's signal handler. All but the first function are
// async-signal-safe, leave errno alone, and call nothing in libc.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/python/items.h"

// Once, before the others.
void sepia_prepare_python(void);

// Whether the process has CPython in it by now. `now` is CLOCK_MONOTONIC.
bool sepia_has_python(uint64_t now);

// Writes items to `into`, which has SEPIA_PYTHON_MOST_BYTES and is aligned to 8, and returns their size. They
// go to the collector as a sample's `UserState::python`. Later ones rely on the descriptions among them.
uint32_t sepia_read_python(void* into, uint64_t now);
