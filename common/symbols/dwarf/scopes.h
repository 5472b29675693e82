// Finds the compilation unit of each address, and in it the functions, real and inlined, that hold it.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace sepia::symbols {

// The entries of code that the linker dropped keep their sizes, and start at or near 0.
using IsCode = std::function<bool(uint64_t)>;

// By the offset of a unit's entry, the indices of those of the ascending `addresses` that it holds.
std::map<Dwarf_Off, std::vector<size_t>> find_units(Dwarf* dwarf, std::span<const uint64_t> addresses,
                                                    const IsCode& is_code);

inline constexpr size_t kNoScope = SIZE_MAX;

struct Scope {
    Dwarf_Die entry;
    size_t inlined_in = kNoScope;
};

struct Scopes {
    std::vector<Scope> scopes;
    std::vector<size_t> innermost;  // For each address.
};

// Walks the unit for all of the ascending `addresses` at once.
Scopes find_scopes(Dwarf_Die unit, std::span<const uint64_t> addresses, const IsCode& is_code);

}  // namespace sepia::symbols
