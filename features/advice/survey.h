// One pass over the selected samples, which keeps what advice needs. Every summary pays for it.
#pragma once

#include <array>
#include <map>

#include "analyzer/code/listing.h"
#include "analyzer/reports/starvation.h"
#include "features/advice/library_costs.h"

namespace sepia::analyzer::advice {

// A function whose machine code took a hundredth of a part's time or more, outside the system's libraries.
struct HotFunction {
    result::Module module;
    std::string name;
    std::string source_line;
    bool is_own = true;  // Or else of a language's library, such as a template.
    Amount time;
    std::map<uint64_t, Amount> by_address;
    bool is_judged = false;             // Its code was at hand, and is 64-bit.
    std::optional<double> stack_share;  // Where it was built without optimisation.
};

// Weights are nanoseconds of CPU time.
struct Survey {
    Nanoseconds total = 0;
    bool is_whole = true;  // No filter, range or region has left samples out.
    bool has_waits = false;
    bool has_counts = false;
    bool sees_kernel = true;
    // Where only user space was sampled, and the survey is whole: the kernel's time by its own accounts. It
    // is a part of the total.
    Nanoseconds unsampled_kernel = 0;
    uint32_t cpu_vector_bits = 0;  // The least of any part's; 0 where that is not known.
    StarvationFigures starvation;
    std::map<FunctionKey, HotFunction> functions;
    std::array<CostSum, kCosts> costs;

    // Whether so much time is worth a finding, and rests on enough samples.
    bool matters(const Amount& time, double least_percent) const;

    // "42.0% of the CPU time"
    std::string share_text(Nanoseconds time) const;
};

Survey survey_samples(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::advice
