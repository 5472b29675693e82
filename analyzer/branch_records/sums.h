// Adds up a result's branch records: each branch, each straight run between two, and each path of such runs.
// Ids index the tables here, and are the same for the same code in every part.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "analyzer/code/listing.h"

namespace sepia::analyzer::branch_records {

struct Module {
    result::Module row;
    std::string identity;
    std::string part_path;    // Of a part that has it,
    result::ModuleId id = 0;  // and its id there.
};

// A function that has machine code of its own.
struct Host {
    FunctionKey key;
    std::string name;
    bool is_named = true;  // It has a symbol, and so a known extent.
};

// One end of a branch.
struct Place {
    uint32_t module = 0;
    uint64_t address = 0;
    uint32_t host = 0;     // The function whose machine code holds it.
    std::string function;  // The innermost, unless the query ignores inlining.
    std::string file;
    uint32_t line = 0;
    bool is_selected = true;  // By the query's filters on code.
};

struct Predictions {
    uint64_t known = 0;  // Records that say how the branch was predicted.
    uint64_t wrong = 0;

    void operator+=(const Predictions& more) {
        known += more.known;
        wrong += more.wrong;
    }
};

struct Cycles {
    uint64_t timed = 0;  // Records that have a figure.
    uint64_t sum = 0;

    void operator+=(const Cycles& more) {
        timed += more.timed;
        sum += more.sum;
    }
    std::optional<double> mean() const {
        return timed == 0 ? std::nullopt : std::optional(static_cast<double>(sum) / timed);
    }
};

struct Branch {
    uint32_t from = 0;
    uint32_t to = 0;
    uint64_t count = 0;
    Predictions predictions;
};

// What ran between two records: from the target of the first, straight on, through the branch of the second.
struct Block {
    uint32_t start = 0;
    uint32_t branch = 0;
    uint64_t count = 0;
    Cycles cycles;
};

// The blocks of `before`, and one more. A path begins and ends at a backward branch, or at one between
// functions. Those that were only seen as the start of another have no count.
struct Path {
    uint32_t before = kNone;
    uint32_t block = 0;
    uint64_t count = 0;
    // A long path fits whole into a sample's records less often than a short one. This makes up for that.
    double weight = 0;
    Cycles cycles;
};

struct Sums {
    std::vector<Module> modules;
    std::vector<Host> hosts;
    std::vector<Place> places;
    std::vector<Branch> branches;
    std::vector<Block> blocks;
    std::vector<Path> paths;

    uint64_t samples = 0;
    std::set<std::string> events;  // Of all samples with records, selected or not.
    uint64_t hidden = 0;           // Records with an end that may not be shown. They are in no table.
    uint64_t after_gaps = 0;       // Records before which others were left out.
    uint64_t disjoint = 0;         // Pairs of records between which the code cannot have run straight.

    const Place& source_of(const Block& block) const { return places[branches[block.branch].from]; }
};

// Filters on code leave out nothing here, since a branch's share depends on the blocks that pass it: they
// set Place::is_selected. The other filters select samples, and so does the event, if it has records.
Sums add_up(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::branch_records
