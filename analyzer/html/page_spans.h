// The spans of the page's timeline: threads' states, and tasks, frames, marks and the like. Of too many, the
// longest are kept.
#pragma once

#include "analyzer/html/lanes.h"
#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"

namespace sepia::analyzer {

class PageSpans {
public:
    // `most` holds for the states, and again for all others.
    explicit PageSpans(uint64_t most) : most_(most) {}

    // After the part's samples. A thread with nothing but spans gets its lane here.
    void add(const Parts& parts, const result::Part& part, const Query& query, Lanes& lanes);

    // After the last part. `numbers` is what Lanes::assign gave.
    void finish(const Lanes& lanes, const std::vector<uint32_t>& numbers);

    // What was left out, in sentences.
    std::vector<std::string> limits() const;

    TextIds& labels() { return labels_; }

    void write(Payload& payload) const;

private:
    struct Kept {
        std::vector<result::Span> spans;  // With the numbers of Lanes, and the ids of labels_.
        uint64_t dropped = 0;
        uint64_t longest_dropped = 0;
    };

    void drop_shortest(Kept& kept) const;

    uint64_t most_;
    Kept states_;
    Kept named_;
    TextIds labels_;
};

}  // namespace sepia::analyzer
