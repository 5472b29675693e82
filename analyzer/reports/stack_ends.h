// Tells in what kind of code a truncated stack ends, since that decides what could complete it.
#pragma once

#include <optional>
#include <vector>

#include "common/result/part.h"

namespace sepia::analyzer {

enum class StackEnd : uint8_t { ordinary, generated, fiber_entry };

inline constexpr size_t kStackEnds = 3;

// It costs nothing until it is asked.
class StackEnds {
public:
    explicit StackEnds(const result::Part& part) : part_(part) {}

    StackEnd of(const result::Sample& sample);

private:
    const result::Part& part_;
    std::vector<result::LocationId> outermost_;  // By stack.
    std::vector<std::optional<StackEnd>> by_function_;
};

}  // namespace sepia::analyzer
