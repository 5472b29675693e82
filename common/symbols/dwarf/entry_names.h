// Names a function from its DWARF entry. GCC gives static functions and lambdas no mangled name, so theirs
// are put together from their scopes and parameters, spelt as the demangler would.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <unordered_map>
#include <vector>

#include "common/symbols/function.h"

namespace sepia::symbols {

// Empty where the entry has none.
std::string_view mangled_name(Dwarf_Die& function);

class EntryNames {
public:
    // A function with only its two names, which are empty where they cannot be read.
    Function of_function(Dwarf_Die function, int depth = 0);

private:
    std::optional<Dwarf_Die> parent_of(Dwarf_Die& die);
    std::string scope_of(Dwarf_Die& die, int depth);
    std::string of_type(std::optional<Dwarf_Die> type, int depth);
    std::string spell_type(Dwarf_Die& type, int depth);
    std::string parameters_of(Dwarf_Die& function, int depth);

    // By the entry's place in memory, which is unique across files.
    std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
    std::unordered_map<const void*, std::string> types_;
    std::unordered_map<const void*, Function> functions_;
};

}  // namespace sepia::symbols
