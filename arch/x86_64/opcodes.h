// The first bytes of the instructions that are recognised without a decoder. Intel SDM volume 2.
#pragma once

#include <string_view>

namespace sepia::arch::opcode {

inline constexpr char kCall = '\xe8';
inline constexpr char kJump = '\xe9';
inline constexpr char kShortJump = '\xeb';

inline constexpr std::string_view kReturn = "\xc3";
inline constexpr std::string_view kSystemCall = "\x0f\x05";
inline constexpr std::string_view kPrologue = "\x55\x48\x89\xe5";  // push %rbp; mov %rsp,%rbp
inline constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
inline constexpr std::string_view kEndbr32 = "\xf3\x0f\x1e\xfb";
inline constexpr std::string_view kMoveToR11 = "\x41\xbb";
inline constexpr std::string_view kMoveToEcx = "\xb9";
inline constexpr std::string_view kBoundsPrefix = "\xf2";
inline constexpr std::string_view kJumpThroughMemory = "\xff\x25";
inline constexpr std::string_view kBoundedJumpThroughMemory = "\xf2\xff\x25";
inline constexpr std::string_view kJumpThroughEbx = "\xff\xa3";
inline constexpr std::string_view kPushConstant = "h";

}  // namespace sepia::arch::opcode
