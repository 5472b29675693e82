// Finds the stretches of time that a sample falls in.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "common/result/rows.h"

namespace sepia::analyzer::latency {

// In microseconds from the origin. `to` is outside.
struct Window {
    uint64_t from = 0;
    uint64_t to = 0;
    uint32_t owner = 0;  // The caller's number for it.
};

class Windows {
public:
    // `thread` may be kEveryThread. All are added before the first look-up.
    void add(result::ThreadId thread, Window window) {
        Tier& tier = tiers_[{thread, std::bit_width(window.to - window.from) / 3}];
        tier.windows.push_back(window);
        tier.longest = std::max(tier.longest, window.to - window.from);
    }

    // Calls `visit(owner, microseconds)` for each window of `thread` that shares that many with the range.
    void for_each(result::ThreadId thread, uint64_t from, uint64_t to, const auto& visit) {
        for (auto entry = tiers_.lower_bound({thread, 0});
             entry != tiers_.end() && entry->first.first == thread; ++entry) {
            auto& [windows, longest, is_sorted] = entry->second;
            if (!is_sorted) std::ranges::sort(windows, {}, &Window::from);
            is_sorted = true;
            auto window =
                std::ranges::lower_bound(windows, from - std::min(from, longest), {}, &Window::from);
            for (; window != windows.end() && window->from < to; ++window) {
                if (window->to > from)
                    visit(window->owner, std::min(to, window->to) - std::max(from, window->from));
            }
        }
    }

private:
    // Of about one length, so that a few long ones do not make every search a long one.
    struct Tier {
        std::vector<Window> windows;
        uint64_t longest = 0;
        bool is_sorted = false;
    };

    std::map<std::pair<result::ThreadId, uint64_t>, Tier> tiers_;
};

}  // namespace sepia::analyzer::latency
