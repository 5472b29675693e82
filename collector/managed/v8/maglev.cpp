#include "collector/managed/v8/maglev.h"

#include <algorithm>
#include <array>

#include "arch/frame_tracer.h"
#include "collector/managed/runtime/target.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::managed::v8 {
namespace {

// For each of V8 13.6's TranslationOpcode, how many operands it has. Any higher byte is a short kRepeat.
constexpr std::array<uint8_t, 45> kOperandCounts{6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
                                                 3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1};
constexpr uint8_t kLastInterpreterFrame = 1;
constexpr uint8_t kRepeat = 44;  // Takes so many operations from the same place of an earlier translation.
constexpr size_t kMostOperations = 1 << 14;

bool is_begin(uint8_t opcode) {
    return opcode == 14 || opcode == 15;
}

struct Operation {
    uint8_t opcode = 0;
    std::array<int32_t, 2> operands{};  // The first ones, taken as signed.
};

// Those after the translation's BEGIN, whose first operand is the distance back to the one that it repeats.
std::vector<Operation> operations_at(std::string_view translations, uint64_t start, bool may_repeat) {
    symbols::ByteReader bytes(translations.substr(std::min<uint64_t>(start, translations.size())));
    if (!is_begin(bytes.read<uint8_t>())) return {};
    const uint64_t distance = bytes.uleb128();
    bytes.uleb128();
    bytes.uleb128();
    std::vector<Operation> earlier;
    if (distance != 0 && may_repeat) earlier = operations_at(translations, start - distance, false);

    std::vector<Operation> operations;
    while (!bytes.empty() && !is_begin(bytes.rest().front())) {
        const auto opcode = bytes.read<uint8_t>();
        const size_t done = operations.size();
        if (done > kMostOperations) return {};
        if (opcode >= kRepeat) {
            const uint64_t count = opcode == kRepeat ? bytes.uleb128() : opcode - kOperandCounts.size();
            if (done > earlier.size() || count > earlier.size() - done) return {};
            operations.insert(operations.end(), earlier.data() + done, earlier.data() + done + count);
            continue;
        }
        Operation& operation = operations.emplace_back(Operation{opcode});
        for (size_t index = 0; index < kOperandCounts[opcode]; ++index) {
            const uint64_t bits = bytes.uleb128();  // The lowest is the sign.
            const auto size = static_cast<int32_t>(bits >> 1 & INT32_MAX);
            if (index < operation.operands.size()) operation.operands[index] = (bits & 1) != 0 ? -size : size;
        }
    }
    return bytes.failed() ? std::vector<Operation>{} : operations;
}

// An entry has a return address, the point plus 1, the address of that point's exit, and then registers.
struct SafepointShape {
    explicit SafepointShape(std::string_view head)
        : count(field_of(head, 4, 4)), bits(field_of(head, 8, 4)) {}

    bool has_points() const { return (bits & 1) != 0; }
    size_t address_bytes() const { return bits >> 4 & 7; }
    size_t point_bytes() const { return bits >> 7 & 7; }
    size_t entry_bytes() const { return 2 * address_bytes() + point_bytes() + 1 + (bits >> 1 & 7); }

    uint64_t count;
    uint64_t bits;
};

class Flow {
public:
    Flow(std::string_view code, uint64_t address, const Points& exits, const Points& calls) {
        decode(code, address);
        for (Step& step : steps_) {
            const Points& own = step.is_call ? calls : exits;
            if (const auto found = own.find(step.target); found != own.end()) step.point = found->second;
        }
        link();
        mark_loops();
    }

    Points points() {
        Points runs;
        for (Step& step : steps_) {
            if (step.point == kNoPoint) step.point = steps_[step.comes_from].point;
            if (runs.empty() || runs.rbegin()->second != step.point)
                runs.emplace_hint(runs.end(), step.offset, step.point);
        }
        return runs;
    }

private:
    static constexpr uint64_t kNowhere = UINT64_MAX;
    static constexpr size_t kMostVisits = 1 << 22;

    struct Step {
        uint64_t offset = 0;
        uint64_t target = kNowhere;  // Of a jump; for a call, its return address.
        bool is_call = false;
        bool goes_on = true;
        uint32_t point = kNoPoint;
        size_t comes_from = 0;  // An earlier step.
    };

    void decode(std::string_view code, uint64_t address) {
        using Kind = arch::StackEffect::Kind;
        for (uint64_t at = 0; at < code.size();) {
            Step& step = steps_.emplace_back(Step{at});
            // A switch has its table of addresses among the instructions.
            if (const uint64_t entry = field_of(code, at) - address; at % 8 == 0 && entry < code.size()) {
                step.target = entry;
                at += sizeof entry;
                continue;
            }
            const arch::StackEffect effect = arch::decode_flow(code.substr(at));
            at += std::max<uint8_t>(effect.size, 1);
            step.is_call = effect.kind == Kind::call;
            step.goes_on = step.is_call || effect.kind == Kind::branch || effect.kind == Kind::other;
            if (step.is_call) step.target = at;
            if (effect.kind == Kind::jump || effect.kind == Kind::branch) step.target = at + effect.amount;
        }
    }

    // The step that this one jumps to; else the number of steps.
    size_t destination_of(const Step& step) const {
        if (step.is_call || step.target == kNowhere) return steps_.size();
        const auto found = std::ranges::lower_bound(steps_, step.target, {}, &Step::offset);
        return found != steps_.end() && found->offset == step.target ? found - steps_.begin() : steps_.size();
    }

    // Each comes from the one before it, or else from the last jump to it.
    void link() {
        for (size_t index = 1; index < steps_.size(); ++index) steps_[index].comes_from = index - 1;
        for (size_t index = 0; index < steps_.size(); ++index) {
            const size_t to = destination_of(steps_[index]);
            if (to <= index) jumps_back_.emplace_back(index, to);
            if (to > index && to < steps_.size() && !steps_[to - 1].goes_on) steps_[to].comes_from = index;
        }
    }

    // A jump back ends either a loop, or a slow path that lies after the function's body. Such a path lends
    // its point to the branch that enters it: each loop has one, for interrupts. The start of a loop then
    // takes the first point inside it, as what came before the loop may be of another function.
    void mark_loops() {
        size_t visits_left = kMostVisits;
        for (const bool is_for_loops : {false, true}) {
            for (const auto& [from, to] : jumps_back_) {
                uint32_t first = kNoPoint;
                size_t index = from;
                for (; index > to && visits_left != 0; index = steps_[index].comes_from, --visits_left) {
                    if (steps_[index].point != kNoPoint) first = steps_[index].point;
                }
                if (index <= to && (index == to) == is_for_loops && steps_[index].point == kNoPoint)
                    steps_[index].point = first;
            }
        }
    }

    std::vector<Step> steps_;
    std::vector<std::pair<size_t, size_t>> jumps_back_;
};

}  // namespace

std::vector<InterpreterFrame> frames_of_translation(std::string_view translations, uint64_t start) {
    std::vector<InterpreterFrame> frames;
    for (const auto& [opcode, operands] : operations_at(translations, start, true)) {
        if (opcode <= kLastInterpreterFrame) frames.push_back({operands[1], operands[0]});
    }
    return frames;
}

uint64_t size_of_safepoints(std::string_view head) {
    const SafepointShape shape(head);
    return kSafepointsHeadBytes + (shape.has_points() ? shape.count * shape.entry_bytes() : 0);
}

Points points_of_calls(std::string_view safepoints) {
    const SafepointShape shape(safepoints);
    Points calls;
    const uint64_t end = std::min<uint64_t>(size_of_safepoints(safepoints), safepoints.size());
    for (uint64_t at = kSafepointsHeadBytes; at < end; at += shape.entry_bytes()) {
        if (const uint64_t point = field_of(safepoints, at + shape.address_bytes(), shape.point_bytes()))
            calls.emplace_hint(calls.end(), field_of(safepoints, at, shape.address_bytes()), point - 1);
    }
    return calls;
}

Points points_of_instructions(std::string_view code, uint64_t address, const Points& exits,
                              const Points& calls) {
    return Flow(code, address, exits, calls).points();
}

}  // namespace sepia::collector::managed::v8
