// Decides which frames of different results are the same function, across rebuilds and renamed binaries.
#pragma once

#include <string>
#include <vector>

#include "analyzer/diff/compared_runs.h"

namespace sepia::analyzer {

// A function or a module, under its newest names.
struct MatchedCode {
    FrameKind kind = FrameKind::code;
    std::string name;
    std::string full_name;
    std::string label;
    std::string module;
    bool is_pooled = false;  // All of a module's functions without a name.
};

struct Matching {
    std::vector<MatchedCode> code;
    std::vector<std::vector<uint32_t>> code_of;  // By run and frame.
};

Matching match_code(const ComparedRuns& runs);

}  // namespace sepia::analyzer
