#include "arch/x86_64/code_patterns.h"

#include <cstring>

#include "arch/x86_64/calling_convention.h"
#include "arch/x86_64/opcodes.h"

namespace sepia::arch {
namespace {

// The length of an indirect call (FF /2) that starts `code`, or 0. Intel SDM volume 2, table 2-2.
size_t indirect_call_length(std::string_view code) {
    if (code.size() < 2 || code[0] != '\xff' || (code[1] >> 3 & 7) != 2) return 0;
    const unsigned mode = code[1] >> 6 & 3;
    const unsigned operand = code[1] & 7;
    if (mode == 3) return 2;
    const bool has_index = operand == 4;
    const bool absolute = mode == 0 && (has_index ? code.size() > 2 && (code[2] & 7) == 5 : operand == 5);
    const size_t displacement = mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0;
    return 2 + (has_index ? 1 : 0) + displacement;
}

template <class Distance>
std::optional<int32_t> distance_ending(std::string_view code, char opcode) {
    Distance distance = 0;
    if (code.size() <= sizeof distance || code[code.size() - sizeof distance - 1] != opcode)
        return std::nullopt;
    std::memcpy(&distance, code.data() + code.size() - sizeof distance, sizeof distance);
    return distance;
}

}  // namespace

std::optional<int32_t> direct_call_ending(std::string_view code) {
    return distance_ending<int32_t>(code, opcode::kCall);
}

std::optional<int32_t> direct_jump_ending(std::string_view code) {
    const auto distance = distance_ending<int32_t>(code, opcode::kJump);
    return distance ? distance : distance_ending<int8_t>(code, opcode::kShortJump);
}

bool ends_with_indirect_call(std::string_view code) {
    for (size_t length = 2; length <= std::min(code.size(), kLongestCallBytes); ++length) {
        if (indirect_call_length(code.substr(code.size() - length)) == length) return true;
    }
    return false;
}

bool is_system_call(std::string_view code) {
    return code == opcode::kSystemCall;
}

bool may_span_functions(std::string_view code) {
    return code.find(opcode::kReturn) != code.npos || code.find(opcode::kPrologue, 1) != code.npos;
}

std::optional<int32_t> evident_frame_size(const NearbyCode& read, bool is_in_plt) {
    using namespace opcode;
    const std::string code = read(0, 8);
    if (code.starts_with(kReturn) || code.starts_with(kPrologue) || code.starts_with(kEndbr64))
        return kPushedByCall;
    if (read(-1, kPrologue.size()) == kPrologue) return -kFrameRecordSlot;
    if (!is_in_plt) return std::nullopt;
    // lld and mold describe no PLT. A stub pushes nothing, except on its way to lazy binding.
    for (const auto start : {kJumpThroughMemory, kBoundedJumpThroughMemory, kMoveToR11, kPushConstant}) {
        if (code.starts_with(start)) return kPushedByCall;
    }
    return std::nullopt;
}

std::vector<uint64_t> referenced_addresses(std::string_view code, uint64_t start) {
    std::vector<uint64_t> addresses;
    for (size_t end = kLongestCallBytes; end <= code.size(); ++end) {
        const char* operand = code.data() + end - sizeof(int32_t);
        const bool is_lea_of_rip =
            (operand[-3] & 0xfb) == 0x48 && operand[-2] == '\x8d' && (operand[-1] & 0xc7) == 5;
        if (!is_lea_of_rip && operand[-1] != opcode::kCall) continue;
        int32_t distance = 0;
        std::memcpy(&distance, operand, sizeof distance);
        if (distance != 0 && end + distance < code.size()) addresses.push_back(start + end + distance);
    }
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    return addresses;
}

bool starts_fiber_exit(std::string_view code) {
    using namespace opcode;
    if (code.starts_with(kEndbr64)) code.remove_prefix(kEndbr64.size());
    // Boost's is _exit(0), and then a halt.
    const size_t after_call = kZeroRdiAndCall.size() + sizeof(int32_t);
    return code.starts_with(kStartContext) ||
           (code.starts_with(kZeroRdiAndCall) && code.size() > after_call && code[after_call] == kHalt);
}

bool ends_with_thread_start(std::string_view code) {
    return code.ends_with(opcode::kMuslThreadStart);
}

bool starts_signal_return(std::string_view code) {
    return code.starts_with(opcode::kSignalReturn);
}

// mov %eax,-N(%rsp), which probes the stack; push %rbp; and then at once sub $M,%rsp.
bool has_method_without_frame_pointer(std::string_view code) {
    constexpr std::string_view kProbe = "\x89\x84\x24";
    for (size_t at = code.find(kProbe); at != code.npos; at = code.find(kProbe, at + 1)) {
        // From the top byte of the negative constant.
        const std::string_view rest = code.substr(std::min(code.size(), at + kProbe.size() + 3));
        if (rest.starts_with("\xff\x55\x48\x83\xec") || rest.starts_with("\xff\x55\x48\x81\xec")) return true;
    }
    return false;
}

FramePointerUse go_frame_pointer_use(std::string_view code) {
    using namespace opcode;
    const auto starts = [&](std::string_view start) { return code.starts_with(start); };
    if (std::ranges::any_of(kStoreRbpOnStack, starts)) return FramePointerUse::not_set;
    // Up to Go 1.20, it is the caller's again by the time that the frame is given up.
    const bool is_between = std::ranges::any_of(kPointRbpAtStack, starts) || starts(kPrologue.substr(1)) ||
                            std::ranges::any_of(kAddToRsp, starts);
    return is_between ? FramePointerUse::saved : FramePointerUse::set;
}

}  // namespace sepia::arch
