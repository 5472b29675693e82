// A package of split DWARF, PROGRAM.dwp (DWARF 5, section 7.3.5, and GNU's version 2 for DWARF 4).
//
// libdw reads these only from version 0.191 on. So each unit that is needed is made a .dwo file again, in
// memory, and libdw finds that through a copy of the unit's skeleton that names it.
#pragma once

#include <map>
#include <unordered_map>

#include "common/symbols/dwarf/dwarf_file.h"

namespace sepia::symbols {

class DwarfPackage {
public:
    // Throws Error unless it is a package.
    explicit DwarfPackage(const elf::SharedImage& image);

    // The entry of the split unit for `skeleton`, which is of `program`. It lasts as long as both files do.
    // Nothing where the package has no unit with the skeleton's id, or that is damaged.
    std::optional<Dwarf_Die> split_unit(const DwarfFile& program, Dwarf_Die& skeleton);

private:
    using Sections = std::map<std::string, std::string_view>;  // By name.

    void read_index(std::string_view index);

    elf::ElfFile elf_;
    std::vector<std::shared_ptr<const void>> decompressed_;
    Sections sections_;
    std::unordered_map<uint64_t, Sections> units_;  // Their parts of the sections, by their ids.
    std::vector<std::unique_ptr<Dwarf, decltype(&dwarf_end)>> skeletons_;  // Each owns its split unit.
};

}  // namespace sepia::symbols
