// A page's samples: each by itself, or, where there are too many, added up by step of time, thread and stack.
#pragma once

#include <unordered_map>
#include <vector>

#include "analyzer/html/payload.h"
#include "analyzer/query/profile.h"

namespace sepia::analyzer {

struct PageSample {
    uint64_t microseconds = 0;
    uint64_t weight = 0;
    uint64_t count = 1;
    uint32_t thread = 0;
    uint32_t series = 0;
    uint32_t stack = 0;
    bool is_wait = false;  // Its weight is then its nanoseconds.
};

class PageSamples {
public:
    // Keeps `most` rows, or more only where even a few dozen steps would not do. `microseconds` is about how
    // long the run is.
    PageSamples(uint64_t most, uint64_t microseconds) : most_(most), microseconds_(microseconds) {}

    void add(const PageSample& sample);

    // After the last. `lanes` is by thread.
    void finish(const std::vector<uint32_t>& lanes);

    bool empty() const { return rows_.empty(); }
    uint64_t step() const { return step_; }  // In microseconds; 0 while each sample is kept.
    uint64_t end() const { return end_; }

    void write(const Profile& profile, Payload& payload) const;

private:
    void add_up();
    void shrink();

    uint64_t most_;
    uint64_t microseconds_;
    uint64_t step_ = 0;
    uint64_t end_ = 0;
    size_t size_after_shrinking_ = 0;
    std::vector<PageSample> rows_;
    std::unordered_map<uint64_t, size_t> last_waits_;  // By thread and series, an index of rows_.
};

}  // namespace sepia::analyzer
