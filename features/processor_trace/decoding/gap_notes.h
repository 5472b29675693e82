// Counts the gaps of a trace by their cause, and says what closes them.
#pragma once

#include <fmt/format.h>

#include <array>
#include <set>

#include "common/text/split.h"
#include "features/processor_trace/tables/tables.h"

namespace sepia::collector::pt {

class GapNotes {
public:
    // `code` says which was missing, or is empty.
    void add(features::GapCause cause, const std::string& code) {
        ++counts_[static_cast<size_t>(cause)];
        ++count_;
        if (!code.empty() && missing_.size() < kMostNamed) missing_.insert(code);
    }

    uint64_t count() const { return count_; }

    std::vector<std::string> notes() const {
        const std::array<std::string, features::kGapCauses> reasons = {
            "the CPU made packets faster than it could write them. Trace less code.",
            "its buffer was full. Trace less code, or raise 'ulimit -l' for a larger one.",
            fmt::format("it led into code that is not at hand: {}. A file must have the recorded build id; "
                        "--search-dir DIR finds it.",
                        text::join({missing_.begin(), missing_.end()}, "; ")),
            "it led into the kernel, which Sepia does not decode. Record with 'perf record -e intel_pt//u'.",
            "its packets are damaged or do not fit the code, which may have changed while it ran."};
        std::vector<std::string> notes;
        for (size_t cause = 0; cause < counts_.size(); ++cause) {
            if (counts_[cause] == 0) continue;
            notes.push_back(fmt::format("The trace has {} gap(s), in which nothing is counted, where {}",
                                        counts_[cause], reasons[cause]));
        }
        return notes;
    }

private:
    static constexpr size_t kMostNamed = 4;

    std::array<uint64_t, features::kGapCauses> counts_{};
    uint64_t count_ = 0;
    std::set<std::string> missing_;
};

}  // namespace sepia::collector::pt
