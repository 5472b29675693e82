// Tells which function of an ELF module holds an address, from its symbols, PLT and unwind entries.
#pragma once

#include <deque>
#include <unordered_map>

#include "common/result/rows.h"
#include "common/symbols/plt.h"
#include "common/symbols/symbol_table.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::symbols {

// One stretch of a function's code: all of it, or a clone or cold part.
struct SymbolCode {
    const Function* function = nullptr;
    std::string_view suffix;  // ".cold"
    uint64_t start = 0;
    uint64_t size = 0;  // 0 where its extent is unknown.
};

// Belongs to one thread at a time.
class ModuleSymbols {
public:
    // One of the two files may be null. Throws Error where `binary` is damaged or was overwritten.
    ModuleSymbols(const result::Module& module, const elf::SharedImage& binary,
                  const elf::SharedImage& debug_file);

    result::SymbolSource source() const { return source_; }
    const std::string& problem() const { return problem_; }  // Damage that cost some names, or empty.

    // Always the same object for one piece of code. Throws Error if it needs more of an overwritten file.
    const Function& function_at(ElfAddress address);
    SymbolCode code_at(ElfAddress address);

    // The function to which the loader points a slot of the GOT, or empty.
    std::string name_in_slot(ElfAddress slot);

private:
    const elf::ElfFile* open_if_sound(const elf::SharedImage& image);
    void check_unchanged() const;
    const UnwindRanges& unwind_ranges();
    const elf::Section* code_section(uint64_t address) const;
    bool is_entry_point(uint64_t address) const;

    const Function& of_symbol(const Symbol& symbol, uint64_t end);
    const Function& of_stub(uint64_t address);
    const Function& of_unwind_entry(AddressRange entry, uint64_t address);
    const Function& of_gap(uint64_t address);
    const Symbol* vdso_export_jumping_to(uint64_t address) const;
    Function unnamed(AddressRange range) const;

    std::string name_;
    bool is_vdso_;
    std::deque<elf::ElfFile> files_;  // The first gives the layout. They own the symbols' texts.
    const elf::ElfFile* binary_ = nullptr;
    result::SymbolSource source_ = result::SymbolSource::none;
    std::string problem_;
    SymbolTable table_;
    std::optional<UnwindRanges> unwind_ranges_;
    std::optional<std::vector<PltStub>> stubs_;
    std::optional<GotSlots> slots_;
    std::unordered_map<const Symbol*, Function> by_symbol_;
    std::unordered_map<uint64_t, Function> by_start_;
};

}  // namespace sepia::symbols
