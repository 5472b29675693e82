#include "arch/x86_64/stack_effect.h"

#include <Zydis/Zydis.h>

#include <optional>
#include <span>

namespace sepia::arch {
namespace {

using EffectKind = StackEffect::Kind;
using Operands = std::span<const ZydisDecodedOperand>;
constexpr Register kNoOperand = StackEffect::kNoRegister;

Register whole_register(ZydisRegister name) {
    constexpr std::array kByEncoding{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                     r8,  r9,  r10, r11, r12, r13, r14, r15};
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return kNoOperand;
    return kByEncoding[name - ZYDIS_REGISTER_RAX];
}

Register register_of(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand.reg.value) : kNoOperand;
}

// Of an address that is a register plus a constant.
Register base_of(const ZydisDecodedOperand& operand) {
    const bool is_plain =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
        operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
    return is_plain ? whole_register(operand.mem.base) : kNoOperand;
}

uint32_t written_registers(Operands operands) {
    uint32_t written = 0;
    for (const ZydisDecodedOperand& operand : operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
            continue;
        const Register name =
            whole_register(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
        if (name != kNoOperand) written |= 1U << name;
    }
    return written;
}

std::optional<StackEffect> effect_on_flow(const ZydisDecodedInstruction& decoded) {
    const bool is_direct = decoded.raw.imm[0].is_relative != 0;
    const auto distance = static_cast<int32_t>(decoded.raw.imm[0].value.s);
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_CALL:  // A call of the next instruction only pushes its address.
            return StackEffect{is_direct && distance == 0 ? EffectKind::push : EffectKind::call};
        case ZYDIS_MNEMONIC_JMP:
            return is_direct ? StackEffect{.kind = EffectKind::jump, .amount = distance} : StackEffect{};
        case ZYDIS_MNEMONIC_RET:
            return StackEffect{EffectKind::ret};
        case ZYDIS_MNEMONIC_HLT:
        case ZYDIS_MNEMONIC_INT3:
        case ZYDIS_MNEMONIC_UD0:
        case ZYDIS_MNEMONIC_UD1:
        case ZYDIS_MNEMONIC_UD2:
            return StackEffect{};
        default:
            if (!is_direct) return std::nullopt;
            return StackEffect{.kind = EffectKind::branch, .amount = distance};
    }
}

std::optional<StackEffect> effect_on_words(const ZydisDecodedInstruction& decoded, Operands operands) {
    if (decoded.operand_width != 64) return std::nullopt;
    const Register first = register_of(operands[0]);
    const Register second = register_of(operands[1]);
    const auto addressed = [](EffectKind kind, Register to, Register from, int64_t amount) {
        const bool fits = to != kNoOperand && amount == static_cast<int32_t>(amount);
        return fits ? std::optional(StackEffect{kind, 0, to, from, static_cast<int32_t>(amount)})
                    : std::nullopt;
    };
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_PUSH:
            return StackEffect{.kind = EffectKind::push, .from = first};
        case ZYDIS_MNEMONIC_PUSHFQ:
            return StackEffect{EffectKind::push};
        case ZYDIS_MNEMONIC_POP:
            return StackEffect{.kind = EffectKind::pop, .to = first};
        case ZYDIS_MNEMONIC_POPFQ:
            return StackEffect{EffectKind::pop};
        case ZYDIS_MNEMONIC_LEAVE:
            return StackEffect{EffectKind::leave};
        case ZYDIS_MNEMONIC_LEA:
            return addressed(EffectKind::move, first, base_of(operands[1]), operands[1].mem.disp.value);
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB: {
            if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
            const int64_t amount = operands[1].imm.value.s;
            return addressed(EffectKind::move, first, first,
                             decoded.mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
        }
        case ZYDIS_MNEMONIC_MOV:
            if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
                return addressed(EffectKind::store, base_of(operands[0]), second, operands[0].mem.disp.value);
            if (operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY)
                return addressed(EffectKind::load, first, base_of(operands[1]), operands[1].mem.disp.value);
            return addressed(EffectKind::move, first, second, 0);
        default:
            return std::nullopt;
    }
}

}  // namespace

StackEffect decode_stack_effect(std::string_view code) {
    // Memory that a JIT has not filled yet would read as endless additions.
    if (code.starts_with(std::string_view("\0\0", 2))) return {};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]{};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands)))
        return {};

    auto effect = effect_on_flow(decoded);
    if (!effect) effect = effect_on_words(decoded, operands);
    if (!effect) {
        effect = {.kind = EffectKind::other,
                  .overwritten = written_registers(Operands(operands, decoded.operand_count))};
        if (decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL) effect->overwritten |= 1U << rax;
    }
    effect->size = decoded.length;
    return *effect;
}

StackEffect decode_flow(std::string_view code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &decoded)))
        return {};
    StackEffect effect = effect_on_flow(decoded).value_or(StackEffect{.kind = EffectKind::other});
    effect.size = decoded.length;
    return effect;
}

}  // namespace sepia::arch
