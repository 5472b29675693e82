// LLVM's runtime knows a construct by its return address. Where a function ends by jumping to the runtime,
// that is in the function's caller. This finds the jump.
#pragma once

#include <map>
#include <string>

#include "collector/tracking/address_space.h"

namespace sepia::collector::openmp {

class JumpedCalls {
public:
    // `site` is the last byte of a call, or a function's first. It stays where no jump is found.
    RuntimeAddress true_site(const Mapping& mapping, RuntimeAddress site);

private:
    std::map<std::tuple<std::string, Nanoseconds, uint64_t>, int64_t> distances_;  // By file and offset.
};

}  // namespace sepia::collector::openmp
