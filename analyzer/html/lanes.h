// The rows of the page's timeline: a thread each, with its states and tasks; and the marks and pauses.
#pragma once

#include <map>

#include "analyzer/html/cells.h"
#include "analyzer/query/sample_walk.h"

namespace sepia::analyzer {

class Lanes {
public:
    void begin_part(const result::Part& part);
    // Returns the number of the sample's thread.
    uint32_t add(const WalkedSample& sample);

    // After the last part. Returns each thread's lane: the busiest have their own, and the rest share the
    // last.
    std::vector<uint32_t> assign();

    void write(const Parts& parts, const Query& query, const Cells& cells, Payload& payload) const;

private:
    using ThreadKey = std::tuple<std::string, uint32_t, uint32_t>;  // Host, pid and tid.
    static ThreadKey key_of(const result::Part& part, result::ThreadId id);

    struct Thread {
        std::string name;
        uint64_t running_samples = 0;
        uint32_t lane = 0;
    };

    std::map<ThreadKey, uint32_t> numbers_;
    std::vector<Thread> threads_;
    std::vector<std::string> names_;  // By lane.
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> part_numbers_;
};

}  // namespace sepia::analyzer
