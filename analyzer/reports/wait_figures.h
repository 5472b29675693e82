// The totals of `collect threading`, and the summary's words on how each was found.
#pragma once

#include <optional>

#include "analyzer/render/report.h"
#include "common/result/part.h"

namespace sepia::analyzer {

struct WaitFigures {
    uint64_t threads = 0;
    Nanoseconds running = 0;
    Nanoseconds runnable = 0;
    Nanoseconds blocked = 0;
    uint64_t switches = 0;
    bool is_polled = false;
    // Blocked time, by how it came to its stack.
    Nanoseconds seen = 0;
    Nanoseconds estimated = 0;
    Nanoseconds unseen = 0;

    void add_threads(const result::Part& part);
    void add_wait(const result::Part& part, const result::Sample& sample);
};

void add_wait_facts(const std::optional<WaitFigures>& figures, std::vector<Fact>& facts);

}  // namespace sepia::analyzer
