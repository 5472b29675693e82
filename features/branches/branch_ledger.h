// Stores the branch records that samples carry.
#pragma once

#include <array>

#include "collector/ledgers/ledger_context.h"
#include "common/containers/flat_map.h"

namespace sepia::features {

class BranchLedger final : public collector::Ledger {
public:
    explicit BranchLedger(collector::LedgerContext& context) : context_(context) {}

    void see_sample(const collector::SampleRecord& record, const result::Sample& row) override;
    void forget_ids() override;

private:
    uint32_t step_of(collector::TaskId task, const collector::BranchRecord& branch);
    result::LabelId label_of_event(uint16_t event);

    collector::LedgerContext& context_;
    // By outcome and gap, and then by both ends.
    std::array<FlatMap<uint32_t>, 6> steps_;
    uint32_t next_step_ = 0;
    FlatMap<result::LabelId> event_labels_;
};

}  // namespace sepia::features
