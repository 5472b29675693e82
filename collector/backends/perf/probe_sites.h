// Finds where the function of a uprobe begins: in which file of the target, and at which offsets.
#pragma once

#include "collector/backends/backend.h"
#include "common/pmu/trace.h"

namespace sepia::collector::perf {

struct ProbeSites {
    std::string place;  // A file's path, or a kernel function's name.
    // One for each overload, clone and static namesake.
    std::vector<uint64_t> offsets = {0};
};

// Of the files that have the function, the first that the dynamic linker would search. Throws Error with the
// nearest names.
ProbeSites find_probe_sites(const pmu::Trace& probe, const Target& target);

// The program and the libraries that it starts with, or what the running processes have mapped.
std::vector<std::string> files_of(const Target& target);

// Why the kernel does not know `function`, with the nearest names.
Error unknown_kernel_function(const std::string& function);

}  // namespace sepia::collector::perf
