#include "arch/x86_64/loop_carry.h"

#include <algorithm>
#include <array>

namespace sepia::arch {
namespace {

// A value may take several turns to come back to its variable, as in Fibonacci's numbers.
constexpr int kTurnsFollowed = 4;

// Whether the step only hands on, or adds to, the sum that is its operand `index`.
bool accumulates(const LoopStep& step, size_t index) {
    constexpr auto kStems =
        std::to_array<std::string_view>({"mov", "add", "padd", "min", "max", "pmin", "pmax"});
    const std::string_view name = step.name;
    if (step.operation.is_fused) {
        // The digits name the two factors, and then the addend.
        const size_t digits = name.find_first_of("123");
        return digits != std::string_view::npos && static_cast<size_t>(name[digits + 2] - '1') == index;
    }
    if (name.starts_with("sub") || name.starts_with("psub")) return index + 1 != step.operands.size();
    return name == "xor" || name == "or" || name == "and" ||
           std::ranges::any_of(kStems, [name](std::string_view stem) { return name.starts_with(stem); });
}

}  // namespace

Carried how_carried(const LoopSteps& loop, const LoopVariable& variable) {
    std::set<LoopVariable> dependent{variable};
    Carried kind = Carried::integer_sum;
    for (int turn = 0; turn < kTurnsFollowed; ++turn) {
        for (const LoopStep& step : loop.steps) {
            size_t uses = 0;
            for (size_t index = 0; index < step.operands.size(); ++index) {
                const LoopOperand& operand = step.operands[index];
                if (operand.is_element() || operand.is_address()) {
                    if (!dependent.contains(whole_register(operand.decoded.mem.base)) &&
                        !dependent.contains(whole_register(operand.decoded.mem.index)))
                        continue;
                    kind = Carried::recurrence;
                } else if (!operand.is_read || !operand.variable || !dependent.contains(*operand.variable)) {
                    continue;
                }
                if (++uses > 1 || !accumulates(step, index)) kind = Carried::recurrence;
                if (step.operation.is_floating()) kind = std::max(kind, Carried::floating_sum);
            }
            for (const LoopOperand& operand : step.operands) {
                if (!operand.is_written) continue;
                if (!operand.variable) {
                    if (uses != 0) kind = Carried::recurrence;  // A running sum, kept for each element.
                } else if (uses != 0) {
                    dependent.insert(*operand.variable);
                } else {
                    dependent.erase(*operand.variable);
                }
            }
        }
        if (dependent.contains(variable)) return turn == 0 ? kind : Carried::recurrence;
    }
    return Carried::nothing;
}

}  // namespace sepia::arch
