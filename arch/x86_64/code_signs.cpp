#include "arch/x86_64/code_signs.h"

#include <algorithm>
#include <map>

#include "arch/x86_64/decoded.h"

namespace sepia::arch {
namespace {

// The start of a function tells as much as the whole.
constexpr size_t kMostJudged = 400;
constexpr double kLeastStackShare = 0.2;
constexpr double kMostLateRegisterShare = 0.03;
constexpr size_t kLeastCopyMoves = 8;

void for_first_instructions(std::string_view code, const auto& visit) {
    FullInstruction instruction;
    for (size_t count = 0; count < kMostJudged && decode_fully(code, true, instruction); ++count) {
        visit(instruction);
        code.remove_prefix(instruction.length);
    }
}

// Compilers take these only when the others are in use.
bool is_late_register(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return (whole >= ZYDIS_REGISTER_R10 && whole <= ZYDIS_REGISTER_R15) ||
           (whole >= ZYDIS_REGISTER_ZMM8 && whole <= ZYDIS_REGISTER_ZMM31);
}

class StackUse {
public:
    void add(const FullInstruction& instruction) {
        const ZydisDecodedOperand* operands = instruction.all_operands;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH || instruction.mnemonic == ZYDIS_MNEMONIC_POP ||
            instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
            return;
        ++instructions_;
        const auto is_register = [&](size_t index, ZydisRegister name) {
            return operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[index].reg.value == name;
        };
        const bool is_move = instruction.mnemonic == ZYDIS_MNEMONIC_MOV;
        if (is_move && is_register(0, ZYDIS_REGISTER_RBP) && is_register(1, ZYDIS_REGISTER_RSP))
            frame_ = ZYDIS_REGISTER_RBP;
        const bool stores_argument =
            is_move && instructions_ <= kPrologue &&
            (is_register(1, ZYDIS_REGISTER_RDI) || is_register(1, ZYDIS_REGISTER_EDI));
        const bool zeroes = instruction.mnemonic == ZYDIS_MNEMONIC_XOR &&
                            operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                            is_register(1, operands[0].reg.value);
        // gcc clears registers so only when it optimises. Clang always does, but seldom has cause to.
        clearings_ += zeroes ? 1 : 0;
        for (const ZydisDecodedOperand& operand : std::span(operands, instruction.operand_count_visible))
            add(operand, stores_argument);
    }

    std::optional<double> verdict() const {
        size_t variables = 0;
        size_t accesses = 0;
        bool reloads_argument = false;
        for (const auto& [offset, slot] : slots_) {
            if (slot.loads == 0 || slot.stores == 0) continue;
            ++variables;
            accesses += slot.loads + slot.stores;
            reloads_argument |= slot.is_argument;
        }
        const auto share = [this](size_t count) { return static_cast<double>(count) / instructions_; };
        // One or two may be volatile.
        if ((variables < 3 && !reloads_argument) || share(accesses) < kLeastStackShare ||
            share(late_registers_) > kMostLateRegisterShare || 4 * clearings_ > accesses)
            return std::nullopt;
        return std::min(share(accesses), 1.0);
    }

private:
    static constexpr size_t kPrologue = 5;

    struct Slot {
        size_t loads = 0;
        size_t stores = 0;
        bool is_argument = false;
    };

    void add(const ZydisDecodedOperand& operand, bool stores_argument) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_late_register(operand.reg.value))
            ++late_registers_;
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            operand.mem.base != frame_ || operand.mem.index != ZYDIS_REGISTER_NONE)
            return;
        Slot& slot = slots_[operand.mem.disp.value];
        ++((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? slot.stores : slot.loads);
        slot.is_argument |= stores_argument;
    }

    ZydisRegister frame_ = ZYDIS_REGISTER_RSP;
    std::map<int64_t, Slot> slots_;
    size_t instructions_ = 0;
    size_t late_registers_ = 0;
    size_t clearings_ = 0;
};

}  // namespace

std::optional<double> unoptimised_share(std::string_view code) {
    StackUse use;
    for_first_instructions(code, [&use](const FullInstruction& instruction) { use.add(instruction); });
    return use.verdict();
}

bool is_copy_routine(std::string_view code) {
    size_t loads = 0;
    size_t stores = 0;
    bool does_more = false;
    for_first_instructions(code, [&](const FullInstruction& instruction) {
        const Operation operation = operation_of(instruction);
        const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
        does_more |= instruction.meta.category == ZYDIS_CATEGORY_CALL;
        if (!operation.is_packed()) return;
        does_more |= name.find("mov") == std::string_view::npos;
        loads += operation.bytes_loaded != 0 ? 1 : 0;
        stores += operation.bytes_stored != 0 ? 1 : 0;
    });
    return !does_more && std::min(loads, stores) >= kLeastCopyMoves;
}

Division division_of(std::string_view code) {
    FullInstruction instruction;
    if (!decode_fully(code, true, instruction)) return Division::none;
    const Operation operation = operation_of(instruction);
    const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
    if (!operation.divides || name.find("div") == std::string_view::npos) return Division::none;
    return !operation.is_floating() ? Division::integer
           : operation.is_packed()  ? Division::packed
                                    : Division::scalar;
}

}  // namespace sepia::arch
