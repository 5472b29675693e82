// Turns a linker's name for a function into the programmer's.
#pragma once

#include <string_view>

#include "common/symbols/function.h"

namespace sepia::symbols {

inline constexpr size_t kLongestMangledName = 8 << 10;
inline constexpr size_t kLongestDemangledName = 256 << 10;

// Those whose symbols look like C's. The others' symbols tell their language themselves.
enum class Language : uint8_t { unknown, ada, haskell, objective_c };

// True for the symbols of C++, Rust, D and Fortran's modules, which hold all of a function's scopes.
bool is_mangled(std::string_view symbol);

// A function with only its two names. Symbols of no known form, and those beyond the limits above, stay as
// they are.
Function demangle(std::string_view symbol, Language language = Language::unknown);

// Without the suffixes of compiler clones: "f" for "f.part.0.cold".
std::string_view origin_name(std::string_view symbol);

// False where the name alone shows that it means one function throughout the program.
bool may_be_static(std::string_view symbol);

}  // namespace sepia::symbols
