// Recognises a few x86 instructions by their bytes. Unlike a decoder, that also works backwards.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/types/traced_frame.h"

namespace sepia::arch {

inline constexpr size_t kDirectCallBytes = 5;
inline constexpr size_t kLongestCallBytes = 7;
inline constexpr size_t kSystemCallBytes = 2;

// How far from the end of `code` the direct call or jump that ends it leads.
std::optional<int32_t> direct_call_ending(std::string_view code);
std::optional<int32_t> direct_jump_ending(std::string_view code);

bool ends_with_indirect_call(std::string_view code);
bool is_system_call(std::string_view code);

// Whether a function may end, or another begin, after the first byte of `code`.
bool may_span_functions(std::string_view code);

// Gives up to `size` bytes, from `distance` after some instruction.
using NearbyCode = std::function<std::string(int64_t distance, size_t size)>;

// From the stack pointer to the frame's address, where that instruction of 64-bit code alone tells.
std::optional<int32_t> evident_frame_size(const NearbyCode& read, bool is_in_plt);

// The addresses in `code`, which is at `start`, that it calls or takes, in order. A few may be chance.
std::vector<uint64_t> referenced_addresses(std::string_view code, uint64_t start);

// Enough for each of the following.
inline constexpr size_t kLongestPatternBytes = 16;

// Whether `code` starts with what the first function of a fiber returns to: glibc's __start_context, or its
// like in Boost.Context.
bool starts_fiber_exit(std::string_view code);
// glibc's is a function of its own, and so aligned.
inline constexpr uint64_t kFunctionAlignment = 16;

// Whether it ends with the call by which musl's __clone starts a thread.
bool ends_with_thread_start(std::string_view code);

// Whether it starts with what a signal's handler returns to.
bool starts_signal_return(std::string_view code);

// Whether `code` holds the prologue of a Java method that HotSpot compiled without PreserveFramePointer.
bool has_method_without_frame_pointer(std::string_view code);

// In a Go function that has made room for its frame, at the instruction that `code` starts with.
FramePointerUse go_frame_pointer_use(std::string_view code);

}  // namespace sepia::arch
