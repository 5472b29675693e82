// Tells the language of a symbol that could as well be a C function's, from the rest of its module.
#pragma once

#include <set>
#include <span>

#include "common/symbols/demangle.h"

namespace sepia::symbols {

struct Symbol;

class Languages {
public:
    // `sources` are the names of the module's source files, as its symbol table lists them.
    Languages(std::span<const Symbol> symbols, std::span<const std::string_view> sources);

    // `source` is empty unless the symbol is private to one.
    Language of(std::string_view symbol, std::string_view source) const;

    // False for most symbols, which saves the study of the module.
    static bool could_matter(std::string_view symbol);

private:
    std::set<std::string_view> ada_roots_;  // The outermost packages.
    bool has_haskell_ = false;
};

}  // namespace sepia::symbols
