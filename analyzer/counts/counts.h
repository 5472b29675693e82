// What the counting run of one part found, added up by function and by loop, and tied to the part's samples.
#pragma once

#include <map>
#include <optional>

#include "analyzer/query/profile.h"
#include "common/result/counting.h"

namespace sepia::analyzer {

struct CountedWork {
    uint64_t instructions = 0;
    uint64_t single_flops = 0;
    uint64_t double_flops = 0;
    uint64_t other_flops = 0;
    uint64_t integer_operations = 0;
    uint64_t bytes_loaded = 0;
    uint64_t bytes_stored = 0;
    // The width of the blocks that did most of the floating-point operations, or else ran most of the
    // instructions; 0 for scalar code.
    uint32_t vector_bits = 0;

    uint64_t flops() const { return single_flops + double_flops + other_flops; }
    uint64_t bytes() const { return bytes_loaded + bytes_stored; }
};

// Its work leaves out that of the functions that it calls, and includes that of those inlined in it.
struct FunctionCounts {
    result::FunctionId function = 0;  // As Location::function. Its clones are added up.
    result::NotCounted not_counted = result::NotCounted::counted;  // If so for any clone, all figures are 0.
    uint64_t calls = 0;
    CountedWork work;

    bool is_counted() const { return not_counted == result::NotCounted::counted; }
};

struct LoopCounts {
    uint32_t function = 0;   // In Counts::functions.
    uint32_t outer = kNone;  // A loop with a lower id.
    uint32_t depth = 1;
    bool is_innermost = true;
    result::LocationId location = 0;  // Its source frame is the loop's statement.
    uint64_t head = 0;                // In the location's module.
    uint64_t entries = 0;
    uint64_t iterations = 0;
    CountedWork own;
    CountedWork total;  // With the loops within it.
};

struct CountedPlace {
    uint32_t function = kNone;  // In Counts::functions, counted or not.
    uint32_t loop = kNone;      // The innermost.
};

struct Counts {
    result::CountingRun run;
    std::vector<FunctionCounts> functions;
    std::vector<LoopCounts> loops;
    // These have the ids of the two tables above, and a block's loop is kNone for none.
    std::vector<result::CountedBlock> blocks;
    std::vector<result::CountedCall> calls;  // Likewise, with kNone for an unknown callee.
    std::vector<CountedPlace> places;        // By location. A script's has that of the code that it replaces.

    // Only then may a count be divided by a time.
    bool runs_agree() const { return run.agreement == result::Agreement::agree; }
};

bool has_counts(const result::Part& part);

// Nothing for a part without a counting run. Throws Error for damage.
std::optional<Counts> read_counts(const result::Part& part);

// What follows "not counted: ".
const char* reason_text(result::NotCounted reason);

// Whole sentences on why no count may be divided by a time; empty where the runs agree.
std::string disagreement_text(const result::Run& first, const result::CountingRun& second);

}  // namespace sepia::analyzer
