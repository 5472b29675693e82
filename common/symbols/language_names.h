// Reads the symbols of the languages for which libiberty has no demangler. Each function gives only the two
// names, or nothing for a symbol that its compiler would not have made.
#pragma once

#include <optional>
#include <string_view>

#include "common/symbols/function.h"

namespace sepia::symbols {

std::optional<Function> fortran_name(std::string_view symbol);
std::optional<Function> ocaml_name(std::string_view symbol);
std::optional<Function> pascal_name(std::string_view symbol);

// A C function may have the form of these, so the caller must know the language.
std::optional<Function> haskell_name(std::string_view symbol);
std::optional<Function> objective_c_name(std::string_view symbol);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace sepia::symbols
