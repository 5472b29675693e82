// The rules that turn a survey into findings. docs/advice.md lists each with its threshold.
#pragma once

#include "analyzer/reports/finding.h"
#include "features/advice/hot_loops.h"
#include "features/advice/survey.h"
#include "features/roofline/timed_counts.h"

namespace sepia::analyzer::advice {

using Findings = std::vector<Finding>;

void on_library_costs(const Survey& survey, Findings& findings);
void on_unoptimised_code(const Survey& survey, Findings& findings);

// `counts` is empty for a result that has none, or whose two runs differ.
void on_tiny_functions(const Survey& survey, const roofline::TimedCounts& counts, Findings& findings);
void on_hot_code(const Parts& parts, const Survey& survey, const roofline::TimedCounts& counts,
                 Findings& findings);

// Each returns the loops that its finding explains, of which nothing more is said.
std::vector<uint32_t> on_short_loops(const Survey& survey, const HotCode& code,
                                     const roofline::TimedCounts& counts, Findings& findings);
std::vector<uint32_t> on_memory_roof(const Survey& survey, const HotCode& code,
                                     const roofline::TimedCounts& counts, Findings& findings);

// Null where it was not counted.
const roofline::TimedLoop* counted_loop(const HotCode& code, uint32_t loop,
                                        const roofline::TimedCounts& counts);

}  // namespace sepia::analyzer::advice
