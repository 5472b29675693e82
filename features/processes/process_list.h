// The processes of a result, over all of its parts, each with the CPU time of its samples.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "features/processes/programs.h"

namespace sepia::features {

struct ListedProgram {
    std::string name;
    std::string command;  // The name again, where the arguments are not known.
    ArgumentState arguments = ArgumentState::missed;
    uint64_t start = 0;
    analyzer::Amount amount;
};

struct ListedProcess {
    std::string host;
    std::optional<uint32_t> rank;
    uint32_t pid = 0;
    uint32_t parent_pid = 0;            // 0 where it is not known.
    uint32_t parent = analyzer::kNone;  // Its index, which is lower than this one's.
    // In microseconds from the origin. Nothing for a process that is known by its samples alone.
    std::optional<analyzer::TimeRange> life;
    uint8_t flags = 0;                    // As in Program.
    std::vector<ListedProgram> programs;  // Never empty.
    analyzer::Amount own;
    analyzer::Amount total;  // With its descendants.
    bool is_selected = true;

    bool has(Program::Flag flag) const { return (flags & flag) != 0; }
};

struct ProcessList {
    analyzer::Profile profile;             // For its series and its warnings.
    std::vector<ListedProcess> processes;  // In order of their starts.
};

// Under filters, those are selected that have a sample which passes; in a range of time, those that lived in
// it.
ProcessList list_processes(const analyzer::Parts& parts, const analyzer::Query& query);

}  // namespace sepia::features
