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

// mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi
inline constexpr std::string_view kStartContext = "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff";
inline constexpr std::string_view kZeroRdiAndCall = "\x48\x31\xff\xe8";
inline constexpr char kHalt = '\xf4';
// xor %ebp,%ebp; pop %rdi; call *%r9
inline constexpr std::string_view kMuslThreadStart = "\x31\xed\x5f\x41\xff\xd1";
// mov $SYS_rt_sigreturn,%rax; syscall
inline constexpr std::string_view kSignalReturn{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9};

// Each with a short and a long constant.
inline constexpr std::string_view kStoreRbpOnStack[] = {"\x48\x89\x6c\x24", "\x48\x89\xac\x24"};
inline constexpr std::string_view kPointRbpAtStack[] = {"\x48\x8d\x6c\x24", "\x48\x8d\xac\x24"};
inline constexpr std::string_view kAddToRsp[] = {"\x48\x83\xc4", "\x48\x81\xc4"};

}  // namespace sepia::arch::opcode
