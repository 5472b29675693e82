#include "arch/x86_64/frame_shape.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <map>

namespace sepia::arch {
namespace {

// The bytes below the frame pointer; nothing outside the frame's life.
using Depth = std::optional<int64_t>;

struct Instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    bool is(ZydisMnemonic mnemonic) const { return decoded.mnemonic == mnemonic; }
    bool has(unsigned index, ZydisRegister name) const {
        return index < decoded.operand_count_visible && operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER &&
               operands[index].reg.value == name;
    }
    std::optional<int64_t> constant(unsigned index) const {
        if (index >= decoded.operand_count_visible || operands[index].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return std::nullopt;
        return operands[index].imm.value.s;
    }
};

Depth depth_after(const Instruction& next, Depth depth, uint32_t& slack) {
    if (next.is(ZYDIS_MNEMONIC_MOV) && next.has(0, ZYDIS_REGISTER_RBP) && next.has(1, ZYDIS_REGISTER_RSP))
        return 0;
    if (!depth || next.is(ZYDIS_MNEMONIC_LEAVE)) return std::nullopt;
    if (next.is(ZYDIS_MNEMONIC_PUSH)) return *depth + 8;
    if (next.is(ZYDIS_MNEMONIC_POP)) return *depth >= 8 ? Depth(*depth - 8) : std::nullopt;
    if (!next.has(0, ZYDIS_REGISTER_RSP)) return depth;

    const auto amount = next.constant(1);
    const ZydisDecodedOperandMem& memory = next.operands[1].mem;
    if (amount && next.is(ZYDIS_MNEMONIC_SUB)) return *depth + *amount;
    if (amount && next.is(ZYDIS_MNEMONIC_ADD)) return *depth - *amount;
    if (next.is(ZYDIS_MNEMONIC_MOV) && next.has(1, ZYDIS_REGISTER_RBP)) return 0;
    if (next.is(ZYDIS_MNEMONIC_LEA) && memory.base == ZYDIS_REGISTER_RBP &&
        memory.index == ZYDIS_REGISTER_NONE)
        return -memory.disp.value;
    // What is left is a realignment, an alloca, or the comparison in a loop that probes a large frame.
    const bool realigns = amount && *amount < 0 && next.is(ZYDIS_MNEMONIC_AND);
    slack = realigns ? std::max(slack, static_cast<uint32_t>(-*amount - 1)) : FrameShape::kAnySlack;
    return depth;
}

}  // namespace

std::optional<FrameShape> read_frame_shape(std::string_view function, uint64_t offset) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::map<uint64_t, Depth> at_targets;
    Depth depth;
    Depth at_last_branch;  // For code that only a table or a later jump leads to.
    Depth wanted;
    uint32_t slack = 0;
    Instruction next{};
    for (uint64_t at = 0; at < function.size(); at += next.decoded.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, function.data() + at, function.size() - at,
                                                 &next.decoded, next.operands))) {
            break;
        }
        if (const auto target = at_targets.find(at); target != at_targets.end()) depth = target->second;
        if (at <= offset && offset < at + next.decoded.length) wanted = depth;
        depth = depth_after(next, depth, slack);

        const ZydisInstructionCategory category = next.decoded.meta.category;
        if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) {
            if (const auto distance = next.constant(0))
                at_targets.try_emplace(at + next.decoded.length + *distance, depth);
            if (depth) at_last_branch = depth;
        }
        if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET) depth = at_last_branch;
    }
    if (!wanted || *wanted < 0) return std::nullopt;
    return FrameShape{static_cast<uint64_t>(*wanted), slack, offset};
}

}  // namespace sepia::arch
