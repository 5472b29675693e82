// Follows each process from its fork to its exit, and gives each of its programs the right arguments.
#pragma once

#include <deque>
#include <unordered_map>

#include "features/processes/life.h"

namespace sepia::features {

class ProcessLedger final : public collector::Ledger {
public:
    explicit ProcessLedger(collector::LedgerContext& context);

    void begin_batch(collector::RecordBatch& batch) override;
    void see_task(const collector::TaskRecord& record, collector::Ending ending) override;
    void see_sample(const collector::SampleRecord& record, const result::Sample& row) override;
    void end_batch(Nanoseconds horizon, bool ends_part) override;
    void forget_ids() override;

private:
    void apply(const collector::ProcessRecord& record);
    void fork(uint32_t pid, uint32_t parent, Nanoseconds time, const std::string& name);
    void exec(uint32_t pid, Nanoseconds time, const std::string& name);
    void end(uint32_t pid, Nanoseconds time);

    Life& begin_life(uint32_t pid, uint32_t parent, Nanoseconds time, ProgramImage image);
    // The one that has this id at `time`. One that was running already is looked up in /proc.
    Life* find_or_meet(uint32_t pid, Nanoseconds time);
    std::shared_ptr<FoundArguments> unknown_arguments() const;
    // Its exit or exec may be among the records that were lost.
    bool may_have_ended(const ProgramImage& image) const { return last_loss_ >= image.start; }
    void give_arguments(const collector::ArgumentsRecord& record);
    void keep_arguments(const collector::ArgumentsRecord& record, FoundArguments& arguments) const;

    collector::LedgerContext& context_;
    const collector::ProcessSettings& settings_;
    bool has_begun_ = false;
    LifeWriter writer_;
    // The latest of each id. One that has ended stays a while, for samples and arguments that come late.
    std::unordered_map<uint32_t, Life> lives_;
    std::deque<std::pair<Nanoseconds, uint32_t>> ends_;
    std::unordered_map<uint32_t, Nanoseconds> not_found_;  // When /proc was last asked in vain.
    std::vector<collector::ArgumentsRecord> unplaced_;
    std::optional<Nanoseconds> last_loss_;  // Of task records.
};

}  // namespace sepia::features
