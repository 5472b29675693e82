// The input is a program's unwind rules, with their DWARF expressions, and then a thread's registers and
// stack.
#include "collector/unwind/unwinder.h"
#include "common/symbols/byte_reader.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::unwind;
using symbols::ByteReader;

namespace {

constexpr RuntimeAddress kStack = 0x1000;
constexpr size_t kRules = 4;

Expression take_expression(ByteReader& in) {
    Expression expression(in.read<uint8_t>() % 16);
    for (uint64_t offset = 0; Operation & operation : expression) {
        operation = {in.read<uint8_t>(), static_cast<uint64_t>(in.sleb128()), in.read<uint8_t>(), offset};
        offset += 3;
    }
    return expression;
}

// An address's low bits choose its rule.
class Program : public RuleSource {
public:
    explicit Program(ByteReader& in) {
        for (size_t index = 0; index < kRules; ++index) {
            FrameRule& rule = rules_[index];
            rule.kind = FrameRule::Kind(in.read<uint8_t>() % (uint8_t(FrameRule::Kind::general) + 1));
            if (rule.kind == FrameRule::Kind::general) {
                take_general(in, general_[index]);
                rule.general = &general_[index];
                continue;
            }
            rule.base = arch::Register(in.read<uint8_t>() % arch::kInstructionPointer);
            rule.offset = static_cast<int32_t>(in.sleb128());
            for (int16_t& slot : rule.saved) slot = static_cast<int16_t>(in.sleb128());
        }
    }

    // A signal frame may lead to itself. Ending that early keeps the fuzzer fast.
    FrameRule rule_at(RuntimeAddress address) override {
        return ++questions_ > 200 ? FrameRule{} : rules_[address % kRules];
    }
    CallSite call_before(RuntimeAddress address) override { return CallSite(address / kRules % 4); }

private:
    static void take_general(ByteReader& in, GeneralRule& rule) {
        rule.is_signal_frame = in.read<uint8_t>() % 2 != 0;
        rule.return_column = in.read<uint8_t>() % arch::kRegisterCount;
        rule.frame_address = take_expression(in);
        for (int count = in.read<uint8_t>() % 4; count > 0; --count) {
            RegisterRule& recovery = rule.registers[in.read<uint8_t>() % arch::kRegisterCount];
            recovery = {RegisterRule::Kind(in.read<uint8_t>() % 4), take_expression(in)};
        }
    }

    std::array<FrameRule, kRules> rules_;
    std::array<GeneralRule, kRules> general_;
    size_t questions_ = 0;
};

void check(Outcome outcome, const std::vector<RuntimeAddress>& frames) {
    fuzz::require(!frames.empty(), "a stack has its leaf");
    fuzz::require(result::is_stack_id(static_cast<result::StackId>(outcome.root), 0), "a stack has a root");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    ByteReader in(fuzz::as_text(data, size));
    Program program(in);
    const auto flags = in.read<uint8_t>();
    UserState state{.is_32_bit = (flags & 1) != 0, .stack_was_cut = (flags & 2) != 0};
    state.stack_start = kStack + in.sleb128();
    for (uint64_t& value : state.registers) value = kStack + in.sleb128();
    state.stack = std::as_bytes(std::span(in.rest()));

    std::vector<RuntimeAddress> frames;
    if ((flags & 4) != 0) {
        check(unwind_with_chain(state, fuzz::as_words(in.rest()), program, frames), frames);
    } else {
        check(unwind::unwind(state, program, frames), frames);
    }
    return 0;
}
