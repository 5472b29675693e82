// A list of symbols as one block of bytes, which the cache keeps so that a large table is read only once.
#pragma once

#include <optional>
#include <string>

#include "common/symbols/symbol_table.h"

namespace sepia::symbols {

// Empty for a list with more than 64 MiB of names, which the cache would not keep.
std::string pack_symbols(const SymbolList& list);

// Its texts point into `bytes`. Nothing where those are not a packed list.
std::optional<SymbolList> unpack_symbols(std::string_view bytes);

}  // namespace sepia::symbols
