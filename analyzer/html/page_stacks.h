// The page's call tree, and its stacks: each a node of that tree, with what the listings and the timeline
// need to know beyond it.
#pragma once

#include "analyzer/html/page_code.h"
#include "analyzer/query/sample_walk.h"

namespace sepia::analyzer {

class PageStacks {
public:
    explicit PageStacks(const PageCode& code) : code_(code) {}

    void begin_part(const result::Part& part);
    uint32_t id_of(const WalkedSample& sample);

    void write(const Profile& profile, Payload& payload) const;

private:
    struct Stack {
        NodeId node = 0;
        uint32_t path = 0;
        uint32_t site = 0;
        uint32_t note = 0;  // What a wait was for, in notes_.
    };

    uint32_t note_of(result::LabelId labels);

    const PageCode& code_;
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> part_notes_;  // By label; kNone until first needed.
    TextIds notes_;
    std::vector<bool> is_estimated_ = {false};  // By note.
    IdsByPair places_, noted_places_, ids_;
    std::vector<Stack> stacks_;
};

}  // namespace sepia::analyzer
