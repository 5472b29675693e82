// What a runtime had at an address when a sample was taken, although its memory is read a little later.
//
// A runtime frees only what is on no stack, and mostly takes seconds to put something else in its place. So a
// reading holds for the samples before it, and for those of a short while after. While a runtime is seen to
// reuse addresses quickly, it holds only for those just before it, or between two readings that agree.
#pragma once

#include <map>

#include "collector/managed/runtime/target.h"

namespace sepia::collector::managed {

// `Code` has `start`, `end`, and an `identity` that tells it from other code at its address.
template <class Code>
class CodeByTime {
public:
    static constexpr Nanoseconds kTrustedAfter = 40 * kMillisecond;

    struct Found {
        Code* code = nullptr;  // It lasts until the next call.
        bool is_certain = true;
    };

    // `read()` gives the code that is at the address now. Where there is none, the last that was stays.
    // `seems_unchanged(code)` is a quick look, which spares most readings of code that has lasted a while.
    template <class Read, class Look>
    Found find(RuntimeAddress address, Nanoseconds time, Target& target, Read read, Look seems_unchanged) {
        Entry* entry = covering(address);
        const bool is_due =
            entry == nullptr || time > entry->tried_at + (time < hasty_until_ ? 0 : kTrustedAfter);
        if (is_due && entry != nullptr && time >= hasty_until_ && time < entry->glanced_at_until &&
            seems_unchanged(entry->code)) {
            entry->seen_at = entry->tried_at = target.now();
        } else if (is_due) {
            const Nanoseconds now = target.now();
            std::optional<Code> code = read();
            if (code && address >= code->start && address < code->end) {
                entry = &note(entry, std::move(*code), now);
            } else if (entry == nullptr) {
                return {};
            }
            entry->tried_at = now;
        }
        const bool is_past = time < hasty_until_ && time > entry->seen_at + kTrustedBefore;
        return {&entry->code, time >= entry->certain_from && (!is_past || target.is_out_of_reach())};
    }

    // Where something else is there, which could not be read.
    void forget(RuntimeAddress address, Nanoseconds now) { remove(address, address + 1, now); }

private:
    static constexpr size_t kMostEntries = 100'000;

    static constexpr Nanoseconds kTrustedBefore = 15 * kMillisecond;
    static constexpr Nanoseconds kQuickReuse = kSecond;
    static constexpr Nanoseconds kHastyFor = 10 * kSecond;

    static constexpr Nanoseconds kLasting = 300 * kMillisecond;
    static constexpr Nanoseconds kLongestGlancing = 5 * kSecond;

    static constexpr int kHasteOfAReuse = 4;
    static constexpr int kMostHaste = 12;

    struct Entry {
        Code code;
        Nanoseconds certain_from = 0;
        Nanoseconds seen_at = 0;
        Nanoseconds met_at = 0;
        Nanoseconds tried_at = 0;
        Nanoseconds glanced_at_until = 0;
    };

    Entry* covering(RuntimeAddress address) {
        const auto next = by_end_.upper_bound(address);
        return next != by_end_.end() && next->second.code.start <= address ? &next->second : nullptr;
    }

    // Returns when any of what it removes was last seen; 0 for none.
    Nanoseconds remove(RuntimeAddress start, RuntimeAddress end, Nanoseconds now) {
        Nanoseconds seen_at = 0;
        for (auto old = by_end_.upper_bound(start); old != by_end_.end() && old->second.code.start < end;
             old = by_end_.erase(old))
            seen_at = std::max(seen_at, old->second.seen_at);
        // One among the thousands of functions of a large program is no habit.
        const bool is_quick = seen_at != 0 && now < seen_at + kQuickReuse;
        haste_ = std::clamp(haste_ + (is_quick ? kHasteOfAReuse : -1), 0, kMostHaste);
        if (is_quick) hasty_until_ = now + kHastyFor;
        if (haste_ == 0) hasty_until_ = 0;
        return seen_at;
    }

    Entry& note(Entry* known, Code code, Nanoseconds now) {
        const Nanoseconds just_before = now - std::min(now, kTrustedBefore);
        if (known != nullptr && known->code.start == code.start && known->code.identity == code.identity) {
            // A class that is loaded again may look the same, with another in between.
            if (now < hasty_until_ && now > known->seen_at + kTrustedAfter) known->certain_from = just_before;
            known->seen_at = now;
            if (const Nanoseconds age = now - known->met_at; age >= kLasting)
                known->glanced_at_until = now + std::min(4 * age, kLongestGlancing);
            return *known;
        }
        if (by_end_.size() >= kMostEntries) by_end_.clear();
        const Nanoseconds former = remove(code.start, code.end, now);
        const Nanoseconds certain_from = former == 0 && now >= hasty_until_ ? 0
                                         : now < former + kTrustedAfter     ? now
                                                                            : just_before;
        const RuntimeAddress end = code.end;
        return by_end_.emplace(end, Entry{std::move(code), certain_from, now, now}).first->second;
    }

    std::map<RuntimeAddress, Entry> by_end_;  // They never overlap.
    Nanoseconds hasty_until_ = 0;
    int haste_ = 0;
};

}  // namespace sepia::collector::managed
