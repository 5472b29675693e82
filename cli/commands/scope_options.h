// The options of `collect` that say whom to profile, and when.
#pragma once

#include "collector/request/request.h"
#include "common/options/options.h"

namespace sepia::cli {

// In MiB, or with a unit; 0 is no limit. Throws Error.
uint64_t parse_size(const char* option, const std::string& typed);

class ScopeOptions {
public:
    ScopeOptions(Options& options, collector::Request& request);
    ScopeOptions(const ScopeOptions&) = delete;
    ScopeOptions& operator=(const ScopeOptions&) = delete;

    // After parsing. Throws Error for options that do not go together.
    void check_and_apply();

    // Likewise, once the request has its plan.
    void check_for_trace();

private:
    collector::Request& request_;
    bool continuous_ = false;
    std::optional<Nanoseconds> interval_;
    std::optional<double> cpu_budget_;
    std::optional<uint64_t> trace_limit_;
};

}  // namespace sepia::cli
