// What branch records say of each instruction and loop of a listing.
#pragma once

#include "analyzer/branch_records/sums.h"

namespace sepia::analyzer::branch_records {

struct SeenTarget {
    std::string name;  // A function's, or an address within the listing.
    uint64_t count = 0;
};

struct InstructionFlow {
    // A sample has one block fewer than it has records, so only these two are compared with each other.
    uint64_t executions = 0;  // The blocks that it is in,
    uint64_t exits = 0;       // and those of them that end with it.

    uint64_t taken = 0;
    Predictions predictions;
    Cycles cycles;                    // Of the blocks that end with it.
    std::vector<SeenTarget> targets;  // Of an indirect call or jump, the most frequent first.
    bool is_table_target = false;     // An indirect jump of the listing was seen to lead here.
};

struct LoopFlow {
    uint64_t iterations = 0;  // The executions of its head.
    uint64_t exits = 0;
    bool is_selected = false;  // One of its branches is.

    // None where it was seen to end too rarely.
    std::optional<double> trips() const;
};

// The vectors match the listing's.
struct ListedFlow {
    std::vector<InstructionFlow> instructions;
    std::vector<LoopFlow> loops;
};

ListedFlow flow_in(const Sums& sums, const Listing& listing);

// One for each listing, or none for a result without records.
std::vector<ListedFlow> flows_in(const Parts& parts, const Query& query, std::span<const Listing> listings);

// "taken 70.0% of 1,200, 3.1% missed, 4.2 cycles", or empty.
std::string branch_words(const Instruction& instruction, const InstructionFlow& flow);

// "60.0% to parse", for each of the most frequent.
std::vector<std::string> target_words(const InstructionFlow& flow);

// "12.5 trips", or empty.
std::string trip_words(const LoopFlow& flow);

}  // namespace sepia::analyzer::branch_records
