#include "collector/perf_records/branches.h"

namespace sepia::collector::perf_records {
namespace {

// The bit fields of perf_branch_entry.
constexpr uint64_t kMispredicted = 1 << 0;
constexpr uint64_t kPredicted = 1 << 1;
constexpr uint64_t kAborted = 1 << 3;
constexpr unsigned kCyclesShift = 4;

Prediction prediction_in(uint64_t flags) {
    if ((flags & kMispredicted) != 0) return Prediction::wrong;
    return (flags & kPredicted) != 0 ? Prediction::right : Prediction::unknown;
}

}  // namespace

std::span<BranchRecord> copy_branches(std::string_view entries, uint64_t kinds, RecordBatch& batch,
                                      SampleRecord& sample) {
    if ((kinds & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) return {};
    const bool is_filtered = (kinds & PERF_SAMPLE_BRANCH_ANY) == 0 ||
                             (kinds & (PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX)) != 0;
    const std::span<BranchRecord> branches = batch.new_branches(entries.size() / sizeof(Branch));
    size_t kept = 0;
    for (size_t index = 0; index < branches.size(); ++index) {
        const auto [from, to, flags] = value_at<Branch>(entries, index * sizeof(Branch));
        if (from == 0 && to == 0) {  // A register that nothing has been written to since it was cleared.
            if (kept != 0) branches[kept - 1].follows_gap = true;
            continue;
        }
        // What ran before the abort of a transaction was undone.
        branches[kept++] = {from, to, static_cast<uint16_t>(flags >> kCyclesShift), prediction_in(flags),
                            is_filtered || (flags & kAborted) != 0};
    }
    if (kept == 0) return {};
    if (sample.details == nullptr) sample.details = batch.new_details();
    sample.details->branches = branches.first(kept);
    return branches.first(kept);
}

}  // namespace sepia::collector::perf_records
