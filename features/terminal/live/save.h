// Makes a result of what `sepia top` shows.
#pragma once

#include <string>
#include <vector>

#include "common/result/part.h"

namespace sepia::terminal {

struct Destination {
    std::string directory;  // Empty for the next free name here,
    std::string suffix;     // which ends in this.
};

// Finalizes it too. Returns its directory, or throws Error.
std::string save_result(const std::vector<result::Part>& parts, const Destination& destination,
                        const std::vector<std::string>& search_directories);

}  // namespace sepia::terminal
