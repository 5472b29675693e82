// Passes each record once through the stages, and then shows it to the ledgers.
#pragma once

#include "collector/ledgers/ledger_context.h"
#include "collector/stacks/parallel_unwinder.h"
#include "collector/stages/stages.h"

namespace sepia::collector {

// Belongs to the resolving thread.
class Resolver {
public:
    explicit Resolver(StageSettings settings, std::span<const OpenLedger> ledgers = {});

    // A large batch is unwound by up to `threads` threads, with the same outcome.
    void resolve(RecordBatch& batch, unsigned threads = 1);

    // All that was resolved since the last call.
    Increment take_increment();
    size_t pending_rows() const;

    // Until when samples must come at once, since resolving them may look into the living target.
    Nanoseconds urgent_until() const { return urgent_until_; }

    // Until when they should come often, since a runtime moves and frees what names them.
    Nanoseconds watches_until() const { return watches_until_; }

    void forget_locations(finalize::Namer::SourceId source) { stages_.stacks.forget_locations(source); }

private:
    void meet_target();
    void pass(const TaskRecord& record);
    void pass(const SampleRecord& record, const Unwound* unwound);
    void leave_out(const SampleRecord& record, Nanoseconds cpu_time, bool is_undecided);
    void add_details(const SampleDetails& details, const AddressSpace& code, result::Sample& sample);
    void end_batch(const RecordBatch& batch);

    Nanoseconds urgent_until_ = 0;
    Nanoseconds watches_until_ = 0;
    Stages stages_;
    LedgerContext context_;
    ParallelUnwinder parallel_unwinder_;
    std::vector<bool> is_of_first_event_;  // By event: a hybrid CPU has one for each core type.
};

}  // namespace sepia::collector
