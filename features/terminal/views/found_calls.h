// Steps through the calls that a search finds in the whole tree, the heaviest first.
#pragma once

#include <optional>
#include <vector>

#include "features/terminal/model/outline.h"
#include "features/terminal/views/view.h"

namespace sepia::terminal {

class FoundCalls {
public:
    void step(int by);

    // While drawing. Gives the path to go to, once after each step, as soon as the search has ended.
    std::optional<std::vector<FunctionMark>> update(const SharedFigures& figures, Context& context);

    // "12.0% in 3 calls found", or empty.
    const std::string& summary() const { return summary_; }

private:
    Later<Finds> later_;
    int64_t place_ = -1;
    bool is_due_ = false;
    std::string summary_;
};

}  // namespace sepia::terminal
