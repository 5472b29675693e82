// Which samples the user has chosen to look at, and how: what the options of a report would say.
#pragma once

#include <string>
#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"

namespace sepia::terminal {

// The browser is one more reader of the analyzer's profiles, and speaks its language throughout.
using namespace analyzer;

// A thread, a process or a rank.
struct Runner {
    std::string label;  // Empty for all of them.
    std::vector<Filter> filters;
};

struct Choice {
    Query query;  // Its keys are not used.
    Runner runner;
    FrameView frames = FrameView::mixed;
    Charging charging;
};

// With the runner's filters.
Query query_of(const Choice& choice);

// Equal for choices that give the same stacks, the same samples over all time, and the same figures.
std::string stacks_key(const Choice& choice);
std::string samples_key(const Choice& choice);
std::string figures_key(const Choice& choice);

// All that is not as it is by default, in words, but for the weight and the time.
std::vector<std::string> terms_of(const Choice& choice);

}  // namespace sepia::terminal
