// What the parts of a result say of one function: the sampled addresses that lie in it, and their frames.
#pragma once

#include <map>

#include "analyzer/code/listing.h"

namespace sepia::analyzer {

struct SeenFrame {
    std::string function;
    std::string file;
    uint32_t line = 0;
    bool is_wanted = false;  // It is of the function itself.
};

// Outermost first, and never empty.
using SeenChain = std::vector<SeenFrame>;

struct SampledFunction {
    result::Module module;
    result::Function function;
    std::map<uint64_t, SeenChain> addresses;
};

// Adds the part's locations to `all_sampled`, which are one for each of `functions`. Returns those that it
// has, each with the id of its module.
std::map<size_t, result::ModuleId> add_sampled_addresses(const result::Part& part,
                                                         std::span<const FunctionKey> functions, bool inlined,
                                                         std::vector<SampledFunction>& all_sampled);

}  // namespace sepia::analyzer
