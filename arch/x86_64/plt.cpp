#include "arch/x86_64/plt.h"

#include <elf.h>

#include <cstring>

#include "arch/x86_64/opcodes.h"

namespace sepia::arch {
namespace {

bool skip(std::string_view& code, std::string_view expected) {
    if (!code.starts_with(expected)) return false;
    code.remove_prefix(expected.size());
    return true;
}

// 0 where the code ends first.
int32_t take_operand(std::string_view& code) {
    int32_t operand = 0;
    const std::string_view bytes = code.substr(0, sizeof operand);
    if (bytes.size() == sizeof operand) std::memcpy(&operand, bytes.data(), sizeof operand);
    code.remove_prefix(bytes.size());
    return operand;
}

}  // namespace

// A short stub is one jump, padded with a no-op, or by newer versions of mold with two breakpoints.
size_t plt_stub_size(std::string_view code) {
    using namespace opcode;
    const bool is_bounded = code.starts_with(kBoundsPrefix);
    const bool jumps =
        is_bounded || code.starts_with(kJumpThroughMemory) || code.starts_with(kJumpThroughEbx);
    if (jumps && code.size() >= 8 && code.substr(6, 2) == "\xcc\xcc")
        return code.size() == 8 || code.substr(8, 2) == code.substr(0, 2) ? 8 : 16;
    return jumps && code.size() >= 8 && code[7] == '\x90' && (code[6] == '\x66' || is_bounded) ? 8 : 16;
}

StubSlot slot_of_stub(std::string_view stub, uint64_t address, bool is_64_bit) {
    using namespace opcode;
    using By = StubSlot::By;
    std::string_view rest = stub;
    if (!skip(rest, kEndbr64)) skip(rest, kEndbr32);
    if (skip(rest, kPushConstant)) {
        // With IBT, this half of a stub only asks the loader to bind the other.
        const auto pushed = static_cast<uint32_t>(take_operand(rest));
        return {By::lazy_relocation_index, pushed / (is_64_bit ? 1 : sizeof(Elf32_Rel))};
    }
    if (skip(rest, kMoveToR11) || skip(rest, kMoveToEcx)) take_operand(rest);  // mold's index.
    skip(rest, kBoundsPrefix);
    if (skip(rest, kJumpThroughMemory)) {
        const int32_t operand = take_operand(rest);
        const uint64_t next = address + stub.size() - rest.size();
        return {By::address, is_64_bit ? next + operand : static_cast<uint32_t>(operand)};
    }
    if (!skip(rest, kJumpThroughEbx)) return {};
    return {By::offset_in_got, static_cast<uint64_t>(take_operand(rest))};
}

SlotContent slot_content(uint64_t relocation_type, bool has_addend) {
    // i386, whose relocations have no addend, has the same numbers for all but IRELATIVE.
    if (relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT)
        return SlotContent::symbol;
    if (relocation_type == (has_addend ? R_X86_64_IRELATIVE : R_386_IRELATIVE))
        return SlotContent::resolvers_choice;
    return relocation_type == R_X86_64_RELATIVE ? SlotContent::own_address : SlotContent::other;
}

}  // namespace sepia::arch
