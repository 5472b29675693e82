// The threads of the page's timeline. The busiest have a lane each, and the rest of each rank share one.
#pragma once

#include <map>
#include <optional>

#include "analyzer/html/payload.h"
#include "analyzer/reports/drawing.h"
#include "analyzer/reports/views.h"

namespace sepia::analyzer {

class Lanes {
public:
    static constexpr size_t kMostOwn = 2000;

    void begin_part(const result::Part& part);

    // The thread's number, which is the same in every part and across an exec. `work` decides the order.
    uint32_t add(result::ThreadId id, uint64_t work);

    // Likewise, after the last part.
    uint32_t add(const RowOwner& owner);

    ThreadKeys keys() const;

    // By the current part's ids.
    std::vector<bool> added() const;

    size_t threads() const { return threads_.size(); }

    // After the last part. Returns each thread's lane.
    std::vector<uint32_t> assign();

    bool is_shared(uint32_t lane) const { return lanes_[lane].sharers != 0; }

    void write(Payload& payload) const;

private:
    struct Thread {
        std::optional<uint32_t> rank;
        uint32_t pid = 0;
        uint32_t tid = 0;
        std::string process;
        std::string name;
        result::ThreadId named_by = 0;  // The row, in the current part, whose names it has.
        uint64_t work = 0;
        uint64_t sharers = 0;
        bool is_drawn_on = false;
    };

    // What is no thread has its name in the key.
    std::map<std::pair<ThreadKeys::key_type, std::string>, uint32_t> numbers_;
    std::vector<Thread> threads_;
    std::vector<Thread> lanes_;
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> part_numbers_;
};

}  // namespace sepia::analyzer
