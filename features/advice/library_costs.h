// Sorts the time in libraries and in the kernel by what it was spent on, and charges it to the user's line.
#pragma once

#include <array>
#include <map>
#include <span>

#include "analyzer/query/own_code.h"

namespace sepia::analyzer::advice {

// Where a stack has several, the later one counts: a fault in memcpy is a fault.
enum class Cost : uint8_t {
    none,
    string_length,
    copying,
    system_call,
    waiting,  // A system call that is made for want of work. Other analyses judge those.
    allocation,
    page_fault,
    exception,
};

inline constexpr size_t kCosts = static_cast<size_t>(Cost::exception) + 1;

struct CostSum {
    Amount time;
    Amount at_edge;  // Of system calls: on the way into and out of the kernel, which each call pays alike.
    Nanoseconds moving = 0;  // Likewise: in the kernel's routines that copy or clear the data.
    std::map<std::pair<std::string, std::string>, Nanoseconds> by_line;  // By function and source line.
    std::map<std::string, Nanoseconds> by_call;
};

struct SampledStack {
    result::StackId callers = 0;
    result::LocationId leaf = 0;
    Amount time;
};

// `copiers` are functions without a name that copy memory.
void add_library_costs(const result::Part& part, std::span<const SampledStack> stacks, const OwnCode& own,
                       std::span<const result::FunctionId> copiers, std::array<CostSum, kCosts>& sums);

}  // namespace sepia::analyzer::advice
