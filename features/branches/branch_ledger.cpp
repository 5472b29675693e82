#include "features/branches/branch_ledger.h"

#include <algorithm>

#include "common/result/branch_records.h"

namespace sepia::features {
namespace {

result::BranchOutcome outcome_of(collector::Prediction prediction) {
    if (prediction == collector::Prediction::unknown) return result::BranchOutcome::unknown;
    return prediction == collector::Prediction::right ? result::BranchOutcome::predicted
                                                      : result::BranchOutcome::mispredicted;
}

bool is_same_step(const collector::BranchRecord& one, const collector::BranchRecord& other) {
    return one.from == other.from && one.to == other.to && one.prediction == other.prediction &&
           one.follows_gap == other.follows_gap;
}

}  // namespace

void BranchLedger::see_sample(const collector::SampleRecord& record, const result::Sample& row) {
    if (record.details == nullptr || record.details->branches.empty()) return;
    const auto branches = record.details->branches;
    const auto count =
        static_cast<uint32_t>(std::min<size_t>(branches.size(), result::kMostBranchesInSample));
    uint32_t step = 0;
    for (size_t index = count; index-- > 0;) {
        if (index + 1 == count || !is_same_step(branches[index], branches[index + 1]))
            step = step_of({record.pid, record.tid}, branches[index]);
        context_.rows().append(result::BranchEntry{step, branches[index].cycles});
    }
    context_.rows().append(result::BranchSample{row.microseconds, row.thread, row.cpu, row.callers, row.leaf,
                                                row.labels, label_of_event(record.event), count});
}

void BranchLedger::forget_ids() {
    steps_ = {};
    next_step_ = 0;
    event_labels_ = {};
}

uint32_t BranchLedger::step_of(collector::TaskId task, const collector::BranchRecord& branch) {
    const auto end_at = [&](RuntimeAddress address) {
        return address == 0 ? 0 : context_.location_at(task, address) + 1;
    };
    const result::BranchStep step{end_at(branch.from), end_at(branch.to), outcome_of(branch.prediction),
                                  branch.follows_gap};
    FlatMap<uint32_t>& alike = steps_[2 * static_cast<size_t>(step.outcome) + step.follows_gap];
    return alike.find_or_make(pair_key(step.from, step.to), [&] {
        context_.rows().append(step);
        return next_step_++;
    });
}

result::LabelId BranchLedger::label_of_event(uint16_t event) {
    return event_labels_.find_or_make(event, [&] {
        return context_.timeline().label("branch_event", context_.events()[event].event.name,
                                         result::kNoLabel);
    });
}

}  // namespace sepia::features
