// Puts a comparison into words, for the report and the flame graph alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/diff/comparison.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// "+0.120 s", "-1,200"
std::string signed_amount(double weight, Unit unit);

// "+12.0%"; empty where it is not finite.
std::string signed_percent(double percent);

// "1.000 s to 1.100 s: +0.100 s (+10.0%, between +6.7% and +13.3%)"
std::string change_text(const Change& change, Unit unit);

// "slower", "faster", "new" or "gone" for a significant change, and else "unchanged".
// `presence` is of the same code with its callees.
std::string change_word(const Change& change, const Change& presence, Unit unit = Unit::nanoseconds);

// Likewise for the elapsed time; empty where the results do not have it.
std::string elapsed_text(const Comparison& comparison);

std::string verdict_text(const ComparedRuns& runs, const Comparison& comparison);

// The smallest change that could have been found.
std::string detectable_text(const ComparedRuns& runs, const Comparison& comparison);

std::string outcome_text(const Comparison& comparison, double limit);

// All that the reader must know to believe the figures.
Notes comparison_notes(const ComparedRuns& runs, const Comparison& comparison);

}  // namespace sepia::analyzer
