// Tells which function of a file an address is in, and whether it is that function's entry.
#pragma once

#include "collector/regions/file_symbols.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::collector::pt {

class FunctionMap {
public:
    struct Position {
        uint32_t function = 0;  // Alike for all pieces of one. 0 where nothing marks it.
        bool is_entry = false;
    };

    // The module must be readable. `functions` counts those of all files. Throws Error for a damaged file.
    FunctionMap(CodeModule& module, const std::vector<std::string>& search_directories, uint32_t& functions);

    Position position_of(uint64_t offset);

    // Of that many instructions in a row from `offset`; fewer where the file ends.
    std::vector<uint64_t> offsets_of(uint64_t offset, size_t instructions, bool is_64_bit) const;

private:
    uint32_t number_of(std::string_view name, uint64_t detail);

    CodeModule& module_;
    FileSymbols file_;
    symbols::SymbolTable symbols_{std::move(file_.list)};
    symbols::UnwindRanges unwind_ranges_{file_.binary};
    uint32_t& functions_;
    std::map<std::pair<std::string_view, uint64_t>, uint32_t> numbers_;
};

}  // namespace sepia::collector::pt
