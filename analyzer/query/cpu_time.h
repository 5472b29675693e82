// For a reader that goes through a part's samples by itself, and weighs them by CPU time.
#pragma once

#include <algorithm>
#include <vector>

#include "analyzer/query/event_choice.h"

namespace sepia::analyzer {

// By event. Several may measure the same time, so these are the first such event on each core type.
inline std::vector<bool> events_of_cpu_time(const result::Part& part) {
    const auto is_timed = [](const result::Event& event) {
        return event.measures_cpu_time && is_sampled(event) && !is_wait(event);
    };
    const auto first = std::ranges::find_if(part.events, is_timed);
    std::vector<bool> chosen;
    for (const result::Event& event : part.events) {
        const auto same = std::ranges::find_if(part.events, [&](const result::Event& other) {
            return is_timed(other) && other.name == first->name && other.core_type == event.core_type;
        });
        chosen.push_back(same != part.events.end() && &*same == &event);
    }
    return chosen;
}

}  // namespace sepia::analyzer
