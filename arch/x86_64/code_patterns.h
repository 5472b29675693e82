// Recognises a few x86 instructions by their bytes. Unlike a decoder, that also works backwards.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace sepia::arch
