// The instructions that branches were taken from, each with what the machine code says that it is.
#pragma once

#include "analyzer/branch_records/sums.h"

namespace sepia::analyzer::branch_records {

enum class SiteKind : uint8_t {
    unknown,  // The code is not at hand.
    conditional,
    jump,
    indirect_jump,
    call,
    indirect_call,
    function_return,
    other,  // A system call, an interrupt or a fault.
};

// Empty for `unknown`.
std::string kind_name(SiteKind kind);

struct Site {
    uint32_t place = 0;
    SiteKind kind = SiteKind::unknown;
    bool has_fixed_slot = false;  // It takes its target from one address, as a call through the GOT does.
    uint64_t count = 0;
    Predictions predictions;
    uint64_t executions = 0;         // The blocks that it is in,
    uint64_t exits = 0;              // and those of them that end with it.
    std::vector<uint32_t> branches;  // The most frequent first.

    bool is_indirect() const { return kind == SiteKind::indirect_call || kind == SiteKind::indirect_jump; }
};

struct Sites {
    std::vector<Site> all;  // That the filters select, the most frequent first.
    uint64_t count = 0;     // Of them all, as is the next.
    Predictions predictions;
    uint64_t without_code = 0;  // Records from files whose code is not at hand.
};

Sites find_sites(const Sums& sums, const std::vector<std::string>& search_directories);

// "PATH:LINE", or empty.
std::string source_line_of(const Place& place);

// "a.c:12", or else the address.
std::string short_line_of(const Place& place);

}  // namespace sepia::analyzer::branch_records
