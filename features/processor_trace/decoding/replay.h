// Decodes the streams of a trace abreast, so that a thread's stack goes with it from one CPU to the next.
#pragma once

#include "collector/processor_trace/trace.h"
#include "features/processor_trace/decoding/task_history.h"

namespace sepia::collector::pt {

// Writes the samples, rows and notes. The event of calls follows `instructions`. `end` is the run's. Throws
// Error without libipt.
void replay(Trace& trace, TaskHistory& history, LedgerContext& context, result::EventId instructions,
            Nanoseconds end);

}  // namespace sepia::collector::pt
