// What both profiles for compilers are made from: one module's binary, and what was seen to run in it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "common/elf/image.h"
#include "common/options/options.h"

namespace sepia::analyzer::branch_records {

struct ModuleOptions {
    std::string module;
    std::vector<std::string> search_directories;

    void declare(Options& options);
};

// Stands for every address in another module.
inline constexpr uint64_t kElsewhere = UINT64_MAX;

struct Taken {
    uint64_t count = 0;
    uint64_t mispredicted = 0;
};

using AddressPair = std::pair<uint64_t, uint64_t>;

// It has either blocks and branches, or else samples.
struct ModuleProfile {
    result::Module module;
    elf::SharedImage binary;
    std::map<AddressPair, uint64_t> blocks;  // By the addresses of their first and last instructions.
    std::map<AddressPair, Taken> branches;
    std::map<uint64_t, uint64_t> samples;
    result::Event event;  // Of the samples.
};

// Throws Error where the module is not clear, has no samples, or its very binary is not found.
ModuleProfile profile_of_module(const Parts& parts, const Profile& profile, const ModuleOptions& options);

// Throws Error where nothing matched, and warns on standard error where much did not. `why` ends a sentence.
void judge_matches(const ModuleProfile& profile, uint64_t matched, const std::string& why);

}  // namespace sepia::analyzer::branch_records
