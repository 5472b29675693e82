#include "collector/unwind/expression.h"

#include <dwarf.h>

#include <algorithm>

namespace sepia::unwind {
namespace {

constexpr size_t kMostSteps = 1000;
constexpr uint64_t kBranchBytes = 3;

std::optional<uint64_t> apply_binary(uint8_t code, uint64_t left, uint64_t right) {
    const auto signed_left = static_cast<int64_t>(left);
    const auto signed_right = static_cast<int64_t>(right);
    switch (code) {
        // clang-format off
        case DW_OP_plus:  return left + right;
        case DW_OP_minus: return left - right;
        case DW_OP_mul:   return left * right;
        case DW_OP_and:   return left & right;
        case DW_OP_or:    return left | right;
        case DW_OP_xor:   return left ^ right;
        case DW_OP_shl:   return right < 64 ? left << right : 0;
        case DW_OP_shr:   return right < 64 ? left >> right : 0;
        case DW_OP_shra:  return signed_left >> std::min<uint64_t>(right, 63);
        case DW_OP_eq:    return left == right;
        case DW_OP_ne:    return left != right;
        case DW_OP_lt:    return signed_left < signed_right;
        case DW_OP_le:    return signed_left <= signed_right;
        case DW_OP_gt:    return signed_left > signed_right;
        case DW_OP_ge:    return signed_left >= signed_right;
        // clang-format on
        case DW_OP_div:
            if (right == 0) return std::nullopt;
            return signed_right == -1 ? 0 - left : static_cast<uint64_t>(signed_left / signed_right);
        case DW_OP_mod:
            if (right == 0) return std::nullopt;
            return left % right;
        default:
            return std::nullopt;
    }
}

class Machine {
public:
    Machine(const Registers& registers, StackMemory& memory, std::optional<uint64_t> frame_address)
        : registers_(registers), memory_(memory), frame_address_(frame_address) {}

    std::optional<uint64_t> run(const Expression& expression) {
        auto next = expression.begin();
        for (size_t steps = 0; next != expression.end() && !failed_; ++steps) {
            const Operation& operation = *next++;
            if (steps == kMostSteps) return std::nullopt;
            if (operation.code != DW_OP_skip && operation.code != DW_OP_bra) {
                execute(operation);
            } else if (operation.code == DW_OP_skip || pop() != 0) {
                const uint64_t target =
                    operation.offset + kBranchBytes + static_cast<int16_t>(operation.first);
                next = std::find_if(expression.begin(), expression.end(),
                                    [&](const Operation& other) { return other.offset == target; });
                failed_ |= next == expression.end() && target <= expression.back().offset;
            }
        }
        const uint64_t result = pop();
        if (failed_) return std::nullopt;
        return memory_.word_size() == 4 ? result & UINT32_MAX : result;
    }

private:
    void push(std::optional<uint64_t> value) {
        failed_ |= !value || depth_ == stack_.size();
        if (!failed_) stack_[depth_++] = *value;
    }

    uint64_t pop() {
        failed_ |= depth_ == 0;
        return failed_ ? 0 : stack_[--depth_];
    }

    void pick(uint64_t index) {
        push(index < depth_ ? std::optional(stack_[depth_ - 1 - index]) : std::nullopt);
    }

    // Moves the top entry under the `count` - 1 below it.
    void sink(size_t count) {
        failed_ |= depth_ < count;
        if (!failed_)
            std::rotate(stack_.data() + depth_ - count, stack_.data() + depth_ - 1, stack_.data() + depth_);
    }

    void push_register(uint64_t number, uint64_t offset) {
        push(registers_.has(number) ? std::optional(registers_.values[number] + offset) : std::nullopt);
    }

    void dereference(uint64_t size) {
        const uint64_t address = pop();
        push(failed_ || size > 8 ? std::nullopt : memory_.read(address, size));
    }

    void execute(const Operation& operation) {
        const uint8_t code = operation.code;
        if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
        if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operation.first);
        if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
            return push_register(code - DW_OP_breg0, operation.first);
        switch (code) {
            // clang-format off
            case DW_OP_nop:            return;
            case DW_OP_bregx:          return push_register(operation.first, operation.second);
            case DW_OP_call_frame_cfa: return push(frame_address_);
            case DW_OP_deref:          return dereference(memory_.word_size());
            case DW_OP_deref_size:     return dereference(operation.first);
            case DW_OP_dup:            return pick(0);
            case DW_OP_over:           return pick(1);
            case DW_OP_pick:           return pick(operation.first);
            case DW_OP_drop:           pop(); return;
            case DW_OP_swap:           return sink(2);
            case DW_OP_rot:            return sink(3);
            case DW_OP_neg:            return push(0 - pop());
            case DW_OP_not:            return push(~pop());
            case DW_OP_plus_uconst:    return push(pop() + operation.first);
            // clang-format on
            case DW_OP_abs: {
                const uint64_t value = pop();
                return push(static_cast<int64_t>(value) < 0 ? 0 - value : value);
            }
            default: {
                const uint64_t right = pop();
                return push(apply_binary(code, pop(), right));
            }
        }
    }

    const Registers& registers_;
    StackMemory& memory_;
    std::optional<uint64_t> frame_address_;
    std::array<uint64_t, 32> stack_{};
    size_t depth_ = 0;
    bool failed_ = false;
};

}  // namespace

std::optional<uint64_t> evaluate(const Expression& expression, const Registers& registers,
                                 StackMemory& memory, std::optional<uint64_t> frame_address) {
    return Machine(registers, memory, frame_address).run(expression);
}

}  // namespace sepia::unwind
