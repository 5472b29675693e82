#include "arch/x86_64/spin_loops.h"

#include <Zydis/Zydis.h>

#include <bitset>
#include <span>

#include "arch/x86_64/instructions.h"

namespace sepia::arch {
namespace {

constexpr std::string_view kPauseBytes = "\xf3\x90";
constexpr int kLongestSpinLoop = 10;  // In instructions.
constexpr int kMostSpinSteps = 64;

// What the instructions on one way through the code have done.
struct SpinPath {
    int length = 0;
    bool pauses = false;
    bool computes = false;
    bool reads_memory = false;
    std::bitset<ZYDIS_REGISTER_MAX_VALUE + 1> written, addressing;

    // A walk along a list or a string changes its address.
    bool only_waits() const { return pauses || (!computes && reads_memory && (written & addressing).none()); }
};

bool only_looks(const ZydisDecodedInstruction& decoded, std::span<const ZydisDecodedOperand> operands) {
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVZX:
        case ZYDIS_MNEMONIC_MOVSX:
        case ZYDIS_MNEMONIC_MOVSXD:
            return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
        case ZYDIS_MNEMONIC_XOR:
            return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operands[0].reg.value == operands[1].reg.value;
        case ZYDIS_MNEMONIC_CMP:
        case ZYDIS_MNEMONIC_TEST:
        case ZYDIS_MNEMONIC_XCHG:
        case ZYDIS_MNEMONIC_CMPXCHG:
        case ZYDIS_MNEMONIC_BTS:
        case ZYDIS_MNEMONIC_JMP:
            return true;
        default:
            return decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
    }
}

void extend_path(const ZydisDecodedInstruction& decoded, std::span<const ZydisDecodedOperand> operands,
                 SpinPath& path) {
    const auto whole = [](ZydisRegister part) {
        return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    };
    ++path.length;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return;
    path.pauses |= decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE || decoded.mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
                   decoded.mnemonic == ZYDIS_MNEMONIC_UMWAIT;
    path.computes |= !only_looks(decoded, operands);
    for (const ZydisDecodedOperand& operand : operands) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            path.reads_memory = true;
            path.addressing.set(whole(operand.mem.base)).set(whole(operand.mem.index));
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
            path.written.set(whole(operand.reg.value));
        }
    }
    path.addressing.reset(ZYDIS_REGISTER_NONE).reset(ZYDIS_REGISTER_RIP);
}

struct SpinSearch {
    ZydisDecoder decoder;
    std::string_view code;
    size_t start = 0;
    int steps = 0;

    // Follows jumps from `at`, as only instructions after a known one can be told apart.
    bool returns_idle(size_t at, SpinPath path) {
        if (at == start && path.length != 0) return path.only_waits();
        if (at >= code.size() || path.length == kLongestSpinLoop || ++steps > kMostSpinSteps) return false;
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (ZYAN_FAILED(
                ZydisDecoderDecodeFull(&decoder, code.data() + at, code.size() - at, &decoded, operands)))
            return false;
        const ZydisInstructionCategory category = decoded.meta.category;
        if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
            category == ZYDIS_CATEGORY_SYSCALL)
            return false;
        extend_path(decoded, {operands, decoded.operand_count}, path);
        const size_t next = at + decoded.length;
        if (decoded.raw.imm[0].is_relative && returns_idle(next + decoded.raw.imm[0].value.s, path))
            return true;
        return category != ZYDIS_CATEGORY_UNCOND_BR && returns_idle(next, path);
    }
};

}  // namespace

bool is_in_spin_loop(std::string_view code, size_t at, bool is_64_bit) {
    if (at >= code.size()) return false;
    // An interrupt lands just after a slow instruction, however long the loop is.
    if (code.substr(at).starts_with(kPauseBytes)) return true;
    // Those bytes may also end a longer instruction. Decoding from further back falls into step within a few.
    if (const std::string_view before = code.substr(0, at);
        before.ends_with(kPauseBytes) &&
        decode_instructions(before, 0, is_64_bit).back().size == kPauseBytes.size())
        return true;
    SpinSearch search{.decoder = {}, .code = code, .start = at};
    ZydisDecoderInit(&search.decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return search.returns_idle(at, {});
}

}  // namespace sepia::arch
