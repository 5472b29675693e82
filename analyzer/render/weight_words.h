// How reports and exports name a profile's weights and its selection.
#pragma once

#include <string>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// "CPU time", "page-faults", "samples of cycles"
std::string weight_noun(const Series& series);

// One word: "cpu", "wait", "wall", "samples", or an event's name with _ for all but letters and digits.
std::string weight_word(const Series& series);

// "0.120 s" or "1,200"; empty where it is not finite.
std::string format_weight(double weight, Unit unit);

// "module=libc*, from 2 s"; empty for everything.
std::string selection_terms(const Query& query);

}  // namespace sepia::analyzer
