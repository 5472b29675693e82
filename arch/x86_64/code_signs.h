// Judges 64-bit x86 code by its instructions alone, so it needs no symbols and no debug information.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sepia::arch {

// For a function that keeps its variables on the stack while registers lie idle, as no optimiser leaves it:
// the share of its instructions that load or store them.
std::optional<double> unoptimised_share(std::string_view code);

// Whether the function is memcpy or memmove, which have no symbol in a stripped C library.
bool is_copy_routine(std::string_view code);

enum class Division : uint8_t { none, integer, scalar, packed };

// Of the instruction that `code` starts with. A square root is none.
Division division_of(std::string_view code);

}  // namespace sepia::arch
