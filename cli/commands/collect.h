// `collect` for a command that builds on it.
#pragma once

#include <functional>

#include "cli/parsing/command.h"
#include "collector/request/request.h"

namespace sepia::cli {

struct BoundCollection {
    collector::Request* request = nullptr;  // What the options have set. It lives as long as `run`.
    std::function<int(const Operands&)> run;
};

// Declares all of its options.
BoundCollection bind_collection(Options& options);

}  // namespace sepia::cli
