// The code symbols of a file, from the same places as its functions' names.
#pragma once

#include "collector/tracking/code_module.h"
#include "common/symbols/debug_files.h"
#include "common/symbols/elf_symbols.h"

namespace sepia::collector {

struct FileSymbols {
    // Throws Error where the file is damaged.
    FileSymbols(const finalize::CodeSource& source, const std::vector<std::string>& directories)
        : binary(source.image) {
        is_full = symbols::read_symbols(binary, SHT_SYMTAB, list);
        if (!is_full) add(symbols::find_local_debug_file(binary, directories, source.root.get()));
        if (!is_full) add(symbols::unpack_mini_debug_info(binary));
        symbols::read_symbols(binary, SHT_DYNSYM, list);
    }

    void add(const elf::SharedImage& image) {
        if (image) is_full = symbols::read_symbols(debug_file.emplace(image), SHT_SYMTAB, list);
    }

    // Assembly often leaves sizes out.
    uint64_t size_of(const symbols::Symbol& symbol) const {
        if (symbol.size != 0) return symbol.size;
        uint64_t end = UINT64_MAX;
        for (const symbols::Symbol& other : list.symbols) {
            if (other.start > symbol.start) end = std::min(end, other.start);
        }
        for (const elf::Section& section : binary.sections()) {
            if (section.is_code() && section.holds(ElfAddress{symbol.start}))
                return std::min(end, section.header.sh_addr + section.header.sh_size) - symbol.start;
        }
        return 0;
    }

    elf::ElfFile binary;
    std::optional<elf::ElfFile> debug_file;
    symbols::SymbolList list;
    bool is_full = false;
};

}  // namespace sepia::collector
