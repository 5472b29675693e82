// Merges the lanes' calls by time among the task records, and hands each to its rank.
#pragma once

#include <map>
#include <memory>

#include "features/mpi/collect/trace_notes.h"
#include "features/mpi/collect/traced_rank.h"

namespace sepia::collector::mpi {

class TraceLedger final : public Ledger {
public:
    explicit TraceLedger(LedgerContext& context) : store_(context) {}

    void begin_batch(RecordBatch& batch) override;
    void catch_up(Nanoseconds time) override;
    void see_task(const TaskRecord& record, Ending ending) override;
    void end_batch(Nanoseconds horizon, bool ends_part) override;
    void before_commit() override;

private:
    void see(const ShimRecord& record);
    void start_rank(TaskId task, std::span<const std::byte> payload);
    TracedRank* rank_of(uint32_t pid);
    void add_calls(LaneReader& lane, Nanoseconds until);
    void conclude();

    TraceStore store_;
    TickClock clock_;
    TraceNotes notes_;
    std::map<uint32_t, LaneReader> lanes_;
    std::map<uint32_t, SepiaMpiRank> started_;               // By pid, until the first call.
    std::map<uint32_t, std::unique_ptr<TracedRank>> ranks_;  // By pid.
    std::vector<ShimRecord> mishaps_;                        // Of this batch, for after its calls.
    std::vector<bool> is_rank_taken_;                        // Of the first world.
    RecordBatch* batch_ = nullptr;
    Nanoseconds horizon_ = 0;
};

}  // namespace sepia::collector::mpi
