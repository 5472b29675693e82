// What one commit adds to a result: the resolving thread fills it, and the writing thread stores it.
#pragma once

#include <utility>
#include <vector>

#include "collector/records/records.h"
#include "collector/tables/pending_rows.h"
#include "common/finalize/namer.h"

namespace sepia::collector {

struct UnnamedLocation {
    finalize::Namer::SourceId source = 0;
    uint64_t address = 0;
    symbols::SharedJitEntry announced;  // What the target itself said is there, or null.
    symbols::SharedScriptPlace script;  // In place of the three above.
    uint32_t replaced = 0;              // As in result::Location.
};

// As in result::Run.
struct LeftOut {
    Nanoseconds time = 0;
    uint64_t samples = 0;
    uint64_t undecided = 0;
};

// Sources, locations, stacks and labels get their ids by their order, across increments.
struct Increment {
    std::vector<finalize::CodeSource> sources;
    std::vector<finalize::Namer::SourceId> spent_sources;  // They get no locations after these.
    std::vector<UnnamedLocation> locations;
    std::vector<result::StackNode> stacks;
    std::vector<result::Label> labels;
    std::vector<result::Span> spans;
    std::vector<result::Sample> samples;
    PendingRows rows;  // Of every other table.
    Notes notes;
    result::Traits traits;
    std::optional<PartEnd> part_end;  // Ids start afresh after this increment.
    Losses losses;
    LeftOut left_out;
    Nanoseconds horizon = 0;
};

}  // namespace sepia::collector
