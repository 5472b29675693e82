// Reads the symbol tables of an ELF file, and the one that MiniDebugInfo packs inside it.
#pragma once

#include "common/elf/elf_file.h"
#include "common/symbols/symbol_table.h"

namespace sepia::symbols {

// One SHT_SYMTAB or SHT_DYNSYM section, of either class. Its texts last as long as the file.
class SymbolSection {
public:
    SymbolSection(const elf::ElfFile& file, const elf::Section& section);

    bool damaged() const { return entries_.empty() || !names_.ends_with('\0'); }
    size_t size() const { return entries_.size() / entry_size_; }
    Elf64_Sym entry(size_t index) const;  // Zeros beyond the end.
    std::string_view name(const Elf64_Sym& entry) const;

private:
    size_t entry_size_;
    std::string_view entries_;
    std::string_view names_;
};

// Adds the code symbols of the file's table of `type`. False where it has none, or a damaged one.
bool read_symbols(const elf::ElfFile& file, uint32_t type, SymbolList& list);

// The ELF file in .gnu_debugdata, or null.
elf::SharedImage unpack_mini_debug_info(const elf::ElfFile& file);

}  // namespace sepia::symbols
