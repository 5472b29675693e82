#include "arch/x86_64/loop_shape.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "arch/x86_64/loop_carry.h"

namespace sepia::arch {
namespace {

constexpr size_t kLongestTurn = 2000;
constexpr int64_t kLargestAdvance = int64_t{1} << 31;  // Products of two then fit.
constexpr int64_t kShortestLeap = 128;                 // A neighbouring cache line is fetched in any case.

// How a value changes from turn to turn.
struct Pace {
    enum Kind : uint8_t { known, set_at_run_time, data };

    Kind kind = known;
    int64_t advance = 0;

    bool is_invariant() const { return kind == known && advance == 0; }
};

Pace sum_of(Pace one, Pace other, int64_t factor = 1) {
    if (std::abs(factor) > kLargestAdvance && !other.is_invariant()) return {Pace::data};
    const Pace sum{std::max(one.kind, other.kind), one.advance + factor * other.advance};
    return std::abs(sum.advance) > kLargestAdvance ? Pace{Pace::data} : sum;
}

// What the step adds to its first operand, if that is all that it does.
std::optional<Pace> increment_of(const LoopStep& step, const LoopSteps& loop) {
    if (step.name == "inc" || step.name == "dec") return Pace{Pace::known, step.name == "inc" ? 1 : -1};
    if (step.operands.size() != 2) return std::nullopt;
    const LoopOperand& source = step.operands[1];
    if (source.is_address() && source.decoded.mem.index == ZYDIS_REGISTER_NONE &&
        step.operands[0].variable == whole_register(source.decoded.mem.base))
        return Pace{Pace::known, source.decoded.mem.disp.value};
    if (step.name != "add" && step.name != "sub") return std::nullopt;
    if (source.is_constant())
        return Pace{Pace::known, (step.name == "add" ? 1 : -1) * source.decoded.imm.value.s};
    if (source.variable && !loop.written.contains(*source.variable)) return Pace{Pace::set_at_run_time};
    return std::nullopt;
}

std::optional<Pace> counter_pace(const LoopSteps& loop, const LoopVariable& variable) {
    Pace pace;
    for (const LoopStep& step : loop.steps) {
        for (const LoopOperand& operand : step.operands) {
            if (!operand.is_written || operand.variable != variable) continue;
            const std::optional<Pace> more = increment_of(step, loop);
            if (!more) return std::nullopt;
            pace = sum_of(pace, *more);
        }
    }
    return pace;
}

bool has_packed_form(const LoopStep& step) {
    constexpr auto kIntegerStems = std::to_array<std::string_view>(
        {"mov", "add", "sub", "and", "or",  "xor", "not", "neg",  "shl",  "shr",  "sar",
         "inc", "dec", "lea", "cmp", "set", "nop", "jmp", "cmov", "test", "cdqe", "prefetch"});
    const auto has_class = [&step](ZydisRegisterClass kind) {
        return std::ranges::any_of(step.operands, [kind](const LoopOperand& operand) {
            return operand.variable && ZydisRegisterGetClass(operand.variable->name) == kind;
        });
    };
    if (step.is_locked || step.name.starts_with("cmpxchg")) return false;
    if (has_class(ZYDIS_REGCLASS_ZMM))
        return !step.name.starts_with("aes") && !step.name.starts_with("sha") && step.name != "pclmulqdq";
    if (step.name == "imul") return step.operands.front().decoded.size < 64;
    return step.is_branch || std::ranges::any_of(kIntegerStems, [&step](std::string_view stem) {
               return step.name.starts_with(stem);
           });
}

class TurnFollower {
public:
    explicit TurnFollower(const LoopSteps& loop) : loop_(loop) {
        for (const LoopVariable& variable : loop.carried) {
            const std::optional<Pace> pace = counter_pace(loop, variable);
            values_[variable] = {pace.value_or(Pace{Pace::data}), 0, 0, pace.has_value()};
            if (!pace) shape_.carried = std::max(shape_.carried, how_carried(loop, variable));
        }
    }

    LoopShape follow() {
        for (size_t index = 0; index < loop_.steps.size(); ++index) take(index);
        for (const auto& [key, array] : arrays_) judge(array);
        shape_.is_regular &= has_exit_;
        // Where a sum must keep its order, gcc multiplies in vectors and still adds one by one.
        if (scalar_floating_ > packed_) shape_.vector_bits = 0;
        return shape_;
    }

private:
    struct Value {
        Pace pace;
        int64_t gained = 0;  // By a counter, in this turn so far.
        size_t origin = 0;   // 1 more than the step that made it.
        bool is_counter = false;
    };

    // The accesses that differ only in a constant.
    struct Array {
        Pace pace;
        size_t first_step = 0;
        std::map<int64_t, int64_t> sizes;  // By offset, in the direction in which it advances.
        int64_t first_load = INT64_MAX;
        int64_t first_store = INT64_MAX;
    };

    Value value_of(const LoopVariable& variable) const {
        const auto found = values_.find(variable);
        return found == values_.end() ? Value() : found->second;
    }

    Pace pace_of_address(const LoopOperand& operand) const {
        const auto& memory = operand.decoded.mem;
        if (memory.type == ZYDIS_MEMOP_TYPE_VSIB) return {Pace::data};
        return sum_of(value_of(whole_register(memory.base)).pace, value_of(whole_register(memory.index)).pace,
                      memory.scale);
    }

    Pace pace_of(const LoopOperand& operand) const {
        if (!operand.is_read || operand.is_constant()) return {};
        if (operand.variable) return value_of(*operand.variable).pace;
        const Pace address = pace_of_address(operand);
        return operand.is_address() || address.is_invariant() ? address : Pace{Pace::data};
    }

    Pace result_of(const LoopStep& step) const {
        std::vector<Pace> changing;
        for (const LoopOperand& operand : step.operands) {
            if (!pace_of(operand).is_invariant()) changing.push_back(pace_of(operand));
        }
        if (changing.empty()) return {};
        const std::string_view name = step.name;
        const LoopOperand& last = step.operands.back();
        if (name == "add" || name == "sub" || name == "cmp" || name == "test")
            return sum_of(pace_of(step.operands.front()), pace_of(last), name == "add" ? 1 : -1);
        if (changing.size() > 1 || changing.front().kind == Pace::data) return {Pace::data};
        if (name.starts_with("mov") || name == "lea" || name == "cdqe" || name == "inc" || name == "dec")
            return changing.front();
        if (name == "shl" && last.is_constant())
            return sum_of({}, changing.front(), int64_t{1} << (last.decoded.imm.value.u & 31));
        if (name != "imul") return {Pace::data};
        return last.is_constant() ? sum_of({}, changing.front(), last.decoded.imm.value.s)
                                  : Pace{Pace::set_at_run_time};
    }

    void add_access(size_t index, const LoopOperand& operand) {
        const Pace pace = pace_of_address(operand);
        shape_.is_regular &= pace.kind != Pace::data;
        if (pace.kind == Pace::data || pace.is_invariant()) return;
        const auto& memory = operand.decoded.mem;
        const Value base = value_of(whole_register(memory.base));
        const Value scaled = value_of(whole_register(memory.index));
        Array& array =
            arrays_.try_emplace({memory.base, base.origin, memory.index, scaled.origin}, Array{pace, index})
                .first->second;
        const int64_t offset =
            (memory.disp.value + base.gained + memory.scale * scaled.gained) * (pace.advance < 0 ? -1 : 1);
        array.sizes[offset] = operand.decoded.size / 8;
        if (operand.is_read) array.first_load = std::min(array.first_load, offset);
        if (operand.is_written) array.first_store = std::min(array.first_store, offset);
    }

    void count_work(size_t index, Pace result) {
        const LoopStep& step = loop_.steps[index];
        const Operation& operation = step.operation;
        if (step.is_branch) {
            has_exit_ = true;
            shape_.is_regular &= flags_.kind != Pace::data;
        }
        // To scale a counter is an address's arithmetic, but the upper half of a product is not.
        const bool scales = step.name == "imul" && result.kind != Pace::data &&
                            std::ranges::count_if(step.operands, &LoopOperand::is_written) == 1;
        if (!has_packed_form(step) && !scales) shape_.is_regular = false;
        if (result.kind != Pace::data || operation.operations == 0) return;
        (operation.is_floating() ? shape_.floating_operations : shape_.integer_operations) +=
            operation.operations;
        packed_ += operation.is_packed() ? 1 : 0;
        scalar_floating_ += operation.is_floating() && !operation.is_packed() ? 1 : 0;
        shape_.vector_bits = std::max<uint32_t>(shape_.vector_bits, operation.vector_bits);
        if (operation.divides && step.name.ends_with("div") && pace_of(step.operands.front()).is_invariant())
            shape_.divisions_by_invariant.push_back(index);
        if (step.name.starts_with("div") && operation.is_floating() &&
            pace_of(step.operands.back()).is_invariant())
            shape_.divisions_by_invariant.push_back(index);
    }

    void take(size_t index) {
        const LoopStep& step = loop_.steps[index];
        const Pace result = result_of(step);
        count_work(index, result);
        for (const LoopOperand& operand : step.operands) {
            if (operand.is_element()) add_access(index, operand);
        }
        if (step.sets_flags) flags_ = result;
        for (const LoopOperand& operand : step.operands) {
            if (!operand.is_written || !operand.variable) continue;
            Value& value = values_[*operand.variable];
            if (value.is_counter) {
                value.gained += increment_of(step, loop_).value_or(Pace()).advance;
            } else {
                value = {result, 0, index + 1};
            }
        }
    }

    void judge(const Array& array) {
        const bool stores = array.first_store != INT64_MAX;
        shape_.stores |= stores;
        int64_t taken = 0;
        for (const auto& [offset, size] : array.sizes) taken += size;
        const int64_t advance = std::abs(array.pace.advance);
        if (stores && array.first_load < array.first_store) shape_.carried = Carried::recurrence;
        if (array.pace.kind == Pace::known && advance <= 2 * taken) {
            shape_.streamed_bytes += advance;
        } else if (array.pace.kind == Pace::known && advance < std::max(kShortestLeap, 8 * taken)) {
            shape_.is_regular = false;  // Members of small structs: vectors would gain little.
        } else if (!shape_.leaping) {
            shape_.leaping = array.first_step;
            if (array.pace.kind == Pace::known) shape_.leap = advance;
        }
    }

    const LoopSteps& loop_;
    LoopShape shape_{.is_regular = true};
    std::map<LoopVariable, Value> values_;  // Those that are absent are invariant.
    std::map<std::tuple<ZydisRegister, size_t, ZydisRegister, size_t>, Array> arrays_;
    Pace flags_{Pace::data};
    bool has_exit_ = false;
    size_t packed_ = 0;
    size_t scalar_floating_ = 0;
};

}  // namespace

LoopShape shape_of_loop(std::span<const PlacedCode> turn) {
    const std::optional<LoopSteps> loop = turn.size() <= kLongestTurn ? read_loop_steps(turn) : std::nullopt;
    return loop ? TurnFollower(*loop).follow() : LoopShape();
}

}  // namespace sepia::arch
