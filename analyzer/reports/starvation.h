// Tells a target that was blocked from one that was starved of a CPU.
#pragma once

#include <optional>
#include <string>

#include "analyzer/render/report.h"
#include "common/result/part.h"

namespace sepia::analyzer {

// Over all parts. Each figure is absent where no part measured it.
struct StarvationFigures {
    std::optional<Nanoseconds> in_line;
    std::optional<Nanoseconds> throttled;

    void add(const result::Part& part, Notes& notes);
};

// For JSON alone.
void add_starvation_facts(const StarvationFigures& figures, std::vector<Fact>& facts);

// A sentence with the fix, after a space.
std::string throttling_text(Nanoseconds throttled);

// Sentences on why a target did not run for `waited`, each after a space. None where that is not known.
std::string cause_of_waiting(const StarvationFigures& figures, Nanoseconds waited);

}  // namespace sepia::analyzer
