#include "features/processor_trace/decoding/trace_ledger.h"

#include "common/os/error.h"
#include "features/processor_trace/decoding/replay.h"

namespace sepia::collector::pt {

TraceLedger::TraceLedger(LedgerContext& context) : context_(context) {
    const std::vector<PlannedEvent>& events = context.events();
    if (events.size() >= 2 && events.back().event.name == kCalls && events.back().event.pmu == kPmu)
        instructions_ = events.size() - 2;
}

void TraceLedger::begin_batch(RecordBatch& batch) {
    if (batch.processor_trace) trace_ = std::move(batch.processor_trace);
}

void TraceLedger::see_task(const TaskRecord& record, Ending ending) {
    if (instructions_) history_.see(record, ending);
}

void TraceLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    if (!ends_part || !trace_ || !instructions_) return;
    try {
        replay(*std::exchange(trace_, nullptr), history_, context_, *instructions_, horizon);
    } catch (const Error& error) {
        context_.add_note(warning(std::string("The trace was passed over: ") + error.what()));
    }
}

}  // namespace sepia::collector::pt
