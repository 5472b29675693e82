// The variables in which a runtime's library describes itself to debuggers.
#pragma once

#include <map>
#include <string>

#include "common/elf/elf_file.h"

namespace sepia::collector::managed {

struct Export {
    uint64_t address = 0;  // In the ELF file.
    std::string bytes;     // As the file has them. Empty for one that starts as zeros.
};

using Exports = std::map<std::string, Export, std::less<>>;

// Those in that symbol table whose names start with one of `prefixes`.
Exports read_exports(const elf::ElfFile& file, std::string_view table_name,
                     std::initializer_list<std::string_view> prefixes);

}  // namespace sepia::collector::managed
