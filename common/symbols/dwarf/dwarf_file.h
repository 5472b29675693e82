// The DWARF of one ELF file, opened for reading lines and scopes.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "common/elf/elf_file.h"
#include "common/symbols/debug_files.h"

namespace sepia::symbols {

elf::ElfFile::Access access_for_dwarf(const elf::Image& image);

// The contents of a section with SHF_COMPRESSED, which `owner` then holds. Throws Error for damage.
std::string_view decompress_section(const elf::ElfFile& file, const elf::Section& section,
                                    std::shared_ptr<const void>& owner);

// Belongs to one thread at a time.
class DwarfFile {
public:
    // Throws Error where the file has no DWARF that can be read.
    explicit DwarfFile(const elf::SharedImage& image);

    const elf::ElfFile& elf() const { return elf_; }
    Dwarf* handle() const { return dwarf_.get(); }

    // Decompressed; empty if absent. `name` is what follows ".debug_".
    std::string_view section(std::string_view name) const;

    // The file into which dwz moved what this one has in common with others, if it did.
    const std::optional<DebugIdentity>& wanted_supplement() const { return wanted_supplement_; }
    void add_supplement(const elf::SharedImage& image);
    const DwarfFile* supplement() const { return supplement_.get(); }

private:
    struct End {
        void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
    };

    void decompress(const elf::Section& section);

    elf::ElfFile elf_;
    std::vector<std::shared_ptr<const void>> decompressed_;
    std::optional<DebugIdentity> wanted_supplement_;
    std::unique_ptr<DwarfFile> supplement_;
    std::unique_ptr<Dwarf, End> dwarf_;
};

}  // namespace sepia::symbols
