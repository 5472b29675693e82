// Finds the line of the user's code that most of some samples are charged to.
#pragma once

#include <string>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// Each is empty where it is not known.
struct OwnLine {
    std::string function;
    std::string source_line;  // "PATH:LINE"
};

std::string source_line_text(const std::string& path, uint32_t line);

// Of a profile by function and source line.
OwnLine own_line_of(const Profile& profile, FrameId frame);

// The query gives the event, the weight, the filters and the range of time.
OwnLine heaviest_own_line(const Parts& parts, Query query);

}  // namespace sepia::analyzer
