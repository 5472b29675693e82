#include "arch/x86_64/movable.h"

#include <algorithm>
#include <cstring>

#include "arch/x86_64/decoded.h"

namespace sepia::arch {
namespace {

using namespace std::string_view_literals;

// `inc` leaves the carry alone.
FlagSet counter_flags(ZydisAccessedFlagsMask mask) {
    FlagSet flags = 0;
    for (const ZydisAccessedFlagsMask flag :
         {ZYDIS_CPUFLAG_OF, ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_ZF, ZYDIS_CPUFLAG_AF, ZYDIS_CPUFLAG_PF})
        flags = flags << 1 | ((mask & flag) != 0);
    return flags;
}

bool is_repeated(const FullInstruction& decoded) {
    return (decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) !=
           0;
}

void find_flags(const FullInstruction& decoded, MovableInstruction& instruction) {
    if (decoded.cpu_flags == nullptr) return;
    const ZydisAccessedFlags& flags = *decoded.cpu_flags;
    instruction.flags_read = counter_flags(flags.tested);
    // With a count of zero, these leave the flags as they were.
    const bool may_not_set = decoded.meta.category == ZYDIS_CATEGORY_SHIFT ||
                             decoded.meta.category == ZYDIS_CATEGORY_ROTATE || is_repeated(decoded) ||
                             decoded.meta.category == ZYDIS_CATEGORY_INTERRUPT;
    if (!may_not_set)
        instruction.flags_set = counter_flags(flags.modified | flags.set_0 | flags.set_1 | flags.undefined);
}

void find_flow(const FullInstruction& decoded, MovableInstruction& instruction) {
    const ZydisInstructionCategory category = decoded.meta.category;
    const bool is_relative = decoded.raw.imm[0].is_relative;
    if (is_relative) instruction.target = instruction.end() + decoded.raw.imm[0].value.s;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP) {
        instruction.flow = Flow::jump;
    } else if (category == ZYDIS_CATEGORY_CALL) {
        instruction.flow = Flow::call;
    } else if (is_relative) {
        instruction.flow = Flow::branch;
    } else if (category == ZYDIS_CATEGORY_RET || decoded.mnemonic == ZYDIS_MNEMONIC_UD2 ||
               decoded.mnemonic == ZYDIS_MNEMONIC_HLT) {
        instruction.flow = Flow::stop;
    }
}

void find_reference(const FullInstruction& decoded, MovableInstruction& instruction) {
    for (const ZydisDecodedOperand& operand : decoded.operands().first(decoded.operand_count_visible)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP) {
            instruction.reference =
                decoded.mnemonic == ZYDIS_MNEMONIC_LEA ? Reference::address : Reference::access;
            instruction.reference_at = decoded.raw.disp.offset;
            instruction.referenced = instruction.end() + operand.mem.disp.value;
            return;
        }
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_NONE &&
            operand.mem.scale == sizeof(uint64_t) && operand.size == 64) {
            instruction.reference = Reference::table;
            instruction.referenced = operand.mem.disp.value;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                   (decoded.mnemonic == ZYDIS_MNEMONIC_MOV || decoded.mnemonic == ZYDIS_MNEMONIC_PUSH)) {
            instruction.reference = Reference::constant;
            instruction.referenced = operand.imm.value.u;
        }
    }
}

void find_amount(const FullInstruction& decoded, MovableInstruction& instruction) {
    const Operation& operation = instruction.operation;
    if (operation.operations + operation.bytes_loaded + operation.bytes_stored == 0) return;
    const std::string_view name = ZydisMnemonicGetString(decoded.mnemonic);
    const bool has_mask_register = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                                   decoded.raw.evex.aaa != 0 && name.find("blendm") == name.npos;
    const bool has_mask_vector = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX &&
                                 (name.starts_with("vmaskmovp") || name.starts_with("vpmaskmov") ||
                                  decoded.meta.category == ZYDIS_CATEGORY_AVX2GATHER);
    if (has_mask_register || has_mask_vector) {
        instruction.amount = Amount::mask;
        instruction.lanes = lanes_of(decoded);
        instruction.masks_bytes =
            decoded.avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID && name.find("broadcast") == name.npos;
    } else if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP && is_repeated(decoded)) {
        instruction.amount = Amount::repeats;
    }
}

Obstacle obstacle_of(const FullInstruction& decoded, const MovableInstruction& instruction) {
    const ZydisInstructionCategory category = decoded.meta.category;
    const ZydisMnemonic mnemonic = decoded.mnemonic;
    if (category == ZYDIS_CATEGORY_SYSCALL || mnemonic == ZYDIS_MNEMONIC_INT) return Obstacle::system_call;
    if ((decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0 || mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
        mnemonic == ZYDIS_MNEMONIC_RDGSBASE)
        return Obstacle::counter_register;
    if (category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
        ((decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 && mnemonic != ZYDIS_MNEMONIC_HLT))
        return Obstacle::looks_like_data;
    // Transactions abort to an address of their own, and narrow addresses would not reach.
    const bool is_narrow =
        decoded.address_width != 64 && ((decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0 ||
                                        instruction.flow == Flow::branch || instruction.is_indirect_jump());
    const bool is_prefixed_direct_call = instruction.flow == Flow::call && instruction.target != 0;
    if (decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || mnemonic == ZYDIS_MNEMONIC_XBEGIN ||
        mnemonic == ZYDIS_MNEMONIC_IRETQ || mnemonic == ZYDIS_MNEMONIC_IRETD ||
        mnemonic == ZYDIS_MNEMONIC_IRET || (is_narrow && !is_prefixed_direct_call))
        return Obstacle::unusual_flow;
    return Obstacle::none;
}

int32_t displacement_at(std::string_view code, size_t offset) {
    int32_t displacement = 0;
    std::memcpy(&displacement, code.data() + offset, sizeof displacement);
    return displacement;
}

bool any_occurrence(std::string_view code, std::string_view bytes,
                    const std::function<bool(size_t)>& matters) {
    const char* const end = code.data() + code.size();
    for (const char* at = code.data();
         (at = static_cast<const char*>(::memmem(at, end - at, bytes.data(), bytes.size()))) != nullptr;
         ++at) {
        if (matters(at - code.data())) return true;
    }
    return false;
}

}  // namespace

MovableInstruction decode_movable(std::string_view code, uint64_t address) {
    MovableInstruction instruction{.address = address};
    FullInstruction decoded;
    if (!decode_fully(code, true, decoded)) {
        instruction.obstacle = Obstacle::not_decoded;
        return instruction;
    }
    instruction.size = decoded.length;
    instruction.is_padding =
        decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3;
    instruction.is_locked = code.starts_with('\xf0');
    instruction.operation = operation_of(decoded);
    find_flow(decoded, instruction);
    find_flags(decoded, instruction);
    find_reference(decoded, instruction);
    find_amount(decoded, instruction);
    const ZydisDecodedOperand& first = decoded.all_operands[0];
    instruction.can_leave_place = instruction.flow != Flow::call || first.type != ZYDIS_OPERAND_TYPE_MEMORY ||
                                  first.mem.base != ZYDIS_REGISTER_RSP;
    // Two zeros are `add [rax], al`, which is in every table of small numbers and in no program.
    instruction.obstacle =
        code.starts_with("\0\0"sv) ? Obstacle::looks_like_data : obstacle_of(decoded, instruction);
    return instruction;
}

void find_far_mentions(std::string_view code, uint64_t address,
                       const std::function<void(const Mention&)>& visit) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    for (size_t at = 0; at + 5 <= code.size(); ++at) {
        const uint8_t before = at == 0 ? 0 : bytes[at - 1];
        const bool jumps = bytes[at] == 0xe9 || (before == 0x0f && (bytes[at] & 0xf0) == 0x80);
        if (!jumps && bytes[at] != 0xe8 && (before != 0x8d || (bytes[at] & 0xc7) != 0x05)) continue;
        visit({address + at, address + at + 5 + displacement_at(code, at + 1),
               jumps ? Mention::Kind::jump : Mention::Kind::call_or_address});
    }
}

void find_short_jumps(std::string_view code, uint64_t address,
                      const std::function<void(const Mention&)>& visit) {
    for (size_t at = 0; at + 2 <= code.size(); ++at) {
        const auto opcode = static_cast<uint8_t>(code[at]);
        if (opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
            visit({address + at, address + at + 2 + static_cast<int8_t>(code[at + 1])});
    }
}

bool sets_counter_register(std::string_view code, const std::function<bool(std::string_view)>& imports) {
    constexpr size_t kNearby = 48;
    const auto is_wrgsbase = [&](size_t at) {
        return at >= 2 && at + 2 < code.size() && code[at - 2] == '\xf3' && (code[at - 1] & 0xfe) == 0x48 &&
               (code[at + 2] & 0xf8) == 0xd8;
    };
    // ARCH_SET_GS goes into edi or esi, and the number of arch_prctl into eax or edi.
    const auto is_arch_prctl = [&](size_t at) {
        if (at == 0 || (code[at - 1] & 0xfe) != 0xbe) return false;
        const std::string_view around = code.substr(at - std::min(at, kNearby), 2 * kNearby);
        return around.find("\xb8\x9e\0\0\0"sv) != around.npos ||
               around.find("\xbf\x9e\0\0\0"sv) != around.npos || imports("arch_prctl");
    };
    return any_occurrence(code, "\x0f\xae", is_wrgsbase) ||
           any_occurrence(code, "\x01\x10\0\0"sv, is_arch_prctl);
}

}  // namespace sepia::arch
