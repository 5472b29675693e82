// Reads 64-bit code with a view to moving it.
#pragma once

#include <functional>
#include <string_view>

#include "arch/types/movable.h"

namespace sepia::arch {

inline constexpr uint64_t kLongestInstruction = 15;

// The one that `code` starts with.
MovableInstruction decode_movable(std::string_view code, uint64_t address);

// These two decode nothing, so they are quick, miss nothing, and also find what only looks like one.
void find_far_mentions(std::string_view code, uint64_t address,
                       const std::function<void(const Mention&)>& visit);
void find_short_jumps(std::string_view code, uint64_t address,
                      const std::function<void(const Mention&)>& visit);

// Whether the code seems to set the register by which each thread finds its counters, as Wine does.
// `imports` holds the names of the functions that it takes from libraries.
bool sets_counter_register(std::string_view code, const std::function<bool(std::string_view)>& imports);

}  // namespace sepia::arch
