// Decodes the processor trace that comes with the last batch of a collection or an import.
#pragma once

#include "features/processor_trace/decoding/task_history.h"

namespace sepia::collector::pt {

class TraceLedger final : public Ledger {
public:
    explicit TraceLedger(LedgerContext& context);

    void begin_batch(RecordBatch& batch) override;
    void see_task(const TaskRecord& record, Ending ending) override;
    void end_batch(Nanoseconds horizon, bool ends_part) override;

private:
    LedgerContext& context_;
    std::optional<result::EventId> instructions_;  // Nothing for a recording without a trace.
    TaskHistory history_{context_};
    std::shared_ptr<Trace> trace_;
};

}  // namespace sepia::collector::pt
