#include "arch/x86_64/instructions.h"

#include <Zydis/Zydis.h>

namespace sepia::arch {
namespace {

ZydisDecoder make_decoder(bool is_64_bit) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return decoder;
}

ZydisFormatter make_formatter() {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SCALE_ONE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
        ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
    }
    return formatter;
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
    if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP) return Flow::jump;
    if (decoded.meta.category == ZYDIS_CATEGORY_CALL) return Flow::call;
    if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR && decoded.raw.imm[0].is_relative)
        return Flow::branch;
    const bool stops = decoded.meta.category == ZYDIS_CATEGORY_RET ||
                       decoded.mnemonic == ZYDIS_MNEMONIC_UD2 || decoded.mnemonic == ZYDIS_MNEMONIC_HLT;
    return stops ? Flow::stop : Flow::next;
}

void find_target(const ZydisDecodedInstruction& decoded, bool is_64_bit, MachineInstruction& instruction) {
    const uint64_t mask = is_64_bit ? UINT64_MAX : UINT32_MAX;
    const uint64_t next = instruction.address + decoded.length;
    if (decoded.raw.imm[0].is_relative) {
        instruction.target = (next + decoded.raw.imm[0].value.s) & mask;
    } else if ((decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && decoded.raw.modrm.mod == 0 &&
               decoded.raw.modrm.rm == 5) {
        // A bare displacement, which in 64-bit code counts from the next instruction.
        instruction.slot = ((is_64_bit ? next : 0) + decoded.raw.disp.value) & mask;
    }
}

}  // namespace

std::vector<MachineInstruction> decode_instructions(std::string_view code, uint64_t start, bool is_64_bit) {
    const ZydisDecoder decoder = make_decoder(is_64_bit);
    std::vector<MachineInstruction> instructions;
    instructions.reserve(code.size() / 4);
    for (size_t offset = 0; offset < code.size(); offset += instructions.back().size) {
        MachineInstruction& instruction = instructions.emplace_back();
        instruction.address = start + offset;
        ZydisDecoderContext context;
        ZydisDecodedInstruction decoded;
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code.data() + offset,
                                                      code.size() - offset, &decoded))) {
            continue;
        }
        instruction.size = decoded.length;
        instruction.flow = flow_of(decoded);
        instruction.is_padding =
            decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
        if (instruction.flow != Flow::next && instruction.flow != Flow::stop)
            find_target(decoded, is_64_bit, instruction);
    }
    return instructions;
}

std::string instruction_text(std::string_view code, uint64_t address, bool is_64_bit) {
    static const ZydisFormatter kFormatter = make_formatter();
    const ZydisDecoder decoder = make_decoder(is_64_bit);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[256];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands)) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&kFormatter, &decoded, operands,
                                                    decoded.operand_count_visible, text, sizeof text, address,
                                                    nullptr))) {
        return "(bad)";
    }
    return text;
}

}  // namespace sepia::arch
