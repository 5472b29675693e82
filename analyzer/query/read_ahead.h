// Reads and decodes a result's small parts on other threads, ahead of the one that adds them up.
#pragma once

#include <deque>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/result/small_parts.h"

namespace sepia::analyzer {

struct DecodedPart {
    result::Part part;
    std::optional<std::vector<result::Sample>> samples;  // All of them, unless they are too many to hold.
};

class ReadAhead {
public:
    explicit ReadAhead(std::span<const std::string> paths);

    // Once for each of the paths, in order; it lives until the next call. Null for a part that is large or
    // unusual, or has a fault: that one is the caller's to read.
    DecodedPart* next();

private:
    using Batch = std::vector<std::optional<DecodedPart>>;

    struct Lane {
        result::SmallPartReader reader;
        std::future<Batch> batch;  // Last, so that its thread ends first.
    };

    void start(Lane& lane);

    std::span<const std::string> unstarted_;
    Batch current_;
    size_t taken_ = 0;
    std::deque<Lane> lanes_;  // They take the batches in turn.
};

}  // namespace sepia::analyzer
