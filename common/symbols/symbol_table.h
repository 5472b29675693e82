// The code symbols of one module, by address: which alias to show, and which function a clone belongs to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/symbols/function.h"
#include "common/symbols/languages.h"

namespace sepia::symbols {

enum class Binding : uint8_t { global, weak, local };
enum class SymbolKind : uint8_t { function, resolver, label };  // A resolver picks an IFUNC's implementation.

// Its texts belong to whoever read it.
struct Symbol {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string_view name;  // Without its version.
    uint32_t unit = 0;      // The object file to which it is private, or 0.
    Binding binding = Binding::global;
    SymbolKind kind = SymbolKind::function;
    bool outdated = false;  // A version that is kept only for old programs.
};

struct SymbolList {
    std::vector<Symbol> symbols;
    std::vector<std::string_view> units = std::vector<std::string_view>(1);  // The names of their sources.
    std::vector<std::shared_ptr<const void>> owners;  // Of the texts that came from the cache.
};

// Where symbols share an address, each look-up gives the one that a user would expect.
class SymbolTable {
public:
    SymbolTable() = default;
    explicit SymbolTable(SymbolList list);

    bool empty() const { return symbols_.empty(); }

    const Symbol* covering(uint64_t address) const;   // The innermost whose size takes it in.
    const Symbol* preceding(uint64_t address) const;  // The last that starts at or before it.
    const Symbol* at(uint64_t address, SymbolKind preferred = SymbolKind::function) const;

    uint64_t last_end(uint64_t address) const;    // Of those that start at or before it; 0 if none.
    uint64_t next_start(uint64_t address) const;  // After it; UINT64_MAX if none.

    // Demangled; for a clone, its origin.
    Function function_of(const Symbol& symbol);

private:
    size_t count_up_to(uint64_t address) const;
    std::span<const Symbol> aliases(uint64_t start) const;
    std::vector<const Symbol*> namesakes(std::string_view origin);
    const Symbol* origin_of(const Symbol& clone);
    std::string_view file_of(const Symbol& symbol) const;
    Language language_of(const Symbol& symbol);

    std::vector<Symbol> symbols_;
    std::vector<std::string_view> units_;
    std::vector<std::shared_ptr<const void>> owners_;
    std::vector<uint64_t> reach_;  // The highest end up to each index, since symbols may nest.

    // Hash chains by origin name, made on first use. Both hold an index plus one.
    std::vector<uint32_t> first_namesake_;
    std::vector<uint32_t> next_namesake_;

    std::optional<Languages> languages_;  // Made on first use.
};

// Static functions with one name and no file to tell them apart have their address in the full name.
std::string with_address(std::string_view full_name, uint64_t address);
std::string_view without_address(std::string_view full_name);

}  // namespace sepia::symbols
