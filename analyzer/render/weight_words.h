// How reports and exports name a profile's weights and its selection.
#pragma once

#include <string>

#include "analyzer/query/profile.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// "CPU time", "page-faults", "samples of cycles", "heap at the peak"
std::string weight_noun(const Series& series);

// One word: "cpu", "wait", "wall", "samples", or an event's name with _ for all but letters and digits.
std::string weight_word(const Series& series);

// Of a weight, once nanoseconds have become seconds.
Style weight_style(Unit unit);

// What the key of a weight ends in: "_seconds", "_bytes" or "_count".
const char* weight_suffix(Unit unit);

// "0.120 s", "1.5 MiB" or "1,200"; empty where it is not finite.
std::string format_weight(double weight, Unit unit);

// "module=libc*, from 2 s"; empty for everything.
std::string selection_terms(const Query& query);

}  // namespace sepia::analyzer
