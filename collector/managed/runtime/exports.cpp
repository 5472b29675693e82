#include "collector/managed/runtime/exports.h"

#include <algorithm>

#include "common/symbols/elf_symbols.h"

namespace sepia::collector::managed {
namespace {

constexpr uint64_t kLargestExport = 4096;
constexpr size_t kMostExports = 8192;

}  // namespace

Exports read_exports(const elf::ElfFile& file, std::string_view table_name,
                     std::initializer_list<std::string_view> prefixes) {
    Exports exports;
    const elf::Section* section = file.find_section(table_name);
    if (section == nullptr || !file.is_64_bit()) return exports;
    const symbols::SymbolSection table(file, *section);
    for (size_t index = 0; index < table.size() && exports.size() < kMostExports; ++index) {
        const Elf64_Sym entry = table.entry(index);
        if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF) continue;
        const std::string_view name = table.name(entry);
        if (std::ranges::none_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }))
            continue;
        exports[std::string(name)] = {
            entry.st_value, file.read(ElfAddress{entry.st_value}, std::min(entry.st_size, kLargestExport))};
    }
    return exports;
}

}  // namespace sepia::collector::managed
