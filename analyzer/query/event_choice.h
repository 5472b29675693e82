// Decides which series of a profile each of a part's events adds to.
#pragma once

#include <string>
#include <vector>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

inline bool is_wait(const result::Event& event) {
    return event.state != result::ThreadState::running;
}

inline bool is_sampled(const result::Event& event) {
    return event.period != 0 || event.frequency != 0 || is_wait(event);
}

// Those that --weight may have for it, the default first.
std::vector<Weight> weights_of(const result::Part& part);

class EventChoice {
public:
    explicit EventChoice(Profile& profile) : profile_(profile) {}

    // By event id, its series or kNone. Adds series as they are first met.
    std::vector<uint32_t> series_of(const result::Part& part);

    // After the last part. Throws Error where no part had the event.
    void finish();

private:
    std::vector<uint32_t> time_series_of(const result::Part& part);
    std::vector<uint32_t> heap_series_of(const result::Part& part);
    uint32_t own_series(const result::Event& event, const std::string& label);

    Profile& profile_;
    std::vector<std::string> known_;
    std::vector<std::string> left_out_;
};

}  // namespace sepia::analyzer
