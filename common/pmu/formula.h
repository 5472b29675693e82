// The one evaluator of metric formulas, for the built-in models and for Intel's metric files.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

namespace sepia::pmu {

// What a missing input, #NA or a division by zero gives. It spreads to all that depends on it.
inline constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();

using SymbolId = uint32_t;

// Python's expressions: + - * /, comparisons, & and | (or && and ||; both bind less than comparisons),
// "a if c else b", min and max. A name may hold dots and colons, end in "(%)" or "[0]", or stand in quotes.
class Formula {
public:
    using Binder = std::function<SymbolId(std::string_view name)>;
    using Values = std::function<double(SymbolId)>;

    static constexpr size_t kLongest = size_t{1} << 20;
    static constexpr unsigned kDeepest = 400;

    Formula() = default;  // Never measured.
    explicit Formula(double constant);

    // Throws Error with the column.
    Formula(std::string_view text, const Binder& bind);

    bool empty() const { return nodes_.empty(); }

    // Asks for every input of the branches that are taken, even after one was missing.
    double evaluate(const Values& values) const;

private:
    enum class Operation : uint8_t;
    struct Node {
        Operation operation;
        uint16_t depth = 1;
        uint32_t operands[3] = {};  // Earlier nodes, or a symbol.
        double constant = 0;
    };
    class Parser;

    double evaluate(uint32_t node, const Values& values) const;

    std::vector<Node> nodes_;  // The root is last.
};

}  // namespace sepia::pmu
