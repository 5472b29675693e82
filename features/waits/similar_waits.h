// Stacks for the waits that no snapshot met while there were too many threads to look at each in time.
//
// Threads then get their snapshots at random, so the waits that were met are a fair sample of all waits of
// their length. One that was not met takes the stack of the latest of about its length: the thread's own, or
// else that of a thread which was seen at the very same stack as this one, and so runs the same code.
#pragma once

#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "common/result/rows.h"

namespace sepia::collector::waits {

class SimilarWaits {
public:
    using StackKey = std::pair<result::StackId, result::LocationId>;

    // Lengths within a factor of two.
    static unsigned class_of(Nanoseconds length) { return std::bit_width(length); }

    // `row` is of a wait that was met, and `before` is the stack at which its thread was seen before that.
    void add(const result::Sample& row, Nanoseconds length, std::optional<StackKey> before) {
        if (by_stack_.size() + by_thread_.size() > kMostKept) clear();
        by_thread_[{row.thread, class_of(length)}] = row;
        by_stack_[{{row.callers, row.leaf}, class_of(length)}] = row;
        if (before) by_stack_[{*before, class_of(length)}] = row;
    }

    // Null where there is none. `seen_at` is the thread's latest known stack.
    const result::Sample* find(result::ThreadId thread, unsigned length_class,
                               std::optional<StackKey> seen_at) const {
        if (const auto own = by_thread_.find({thread, length_class}); own != by_thread_.end())
            return &own->second;
        const auto other = seen_at ? by_stack_.find({*seen_at, length_class}) : by_stack_.end();
        return other != by_stack_.end() ? &other->second : nullptr;
    }

    void clear() {
        by_thread_.clear();
        by_stack_.clear();
    }

private:
    static constexpr size_t kMostKept = 100'000;

    std::map<std::pair<result::ThreadId, unsigned>, result::Sample> by_thread_;
    std::map<std::pair<StackKey, unsigned>, result::Sample> by_stack_;
};

}  // namespace sepia::collector::waits
