// The extent of each unwind entry (FDE) in .eh_frame, which is all that marks functions in a stripped file.
#pragma once

#include <optional>
#include <vector>

#include "common/elf/elf_file.h"
#include "common/symbols/unwind_table.h"

namespace sepia::symbols {

class UnwindRanges {
public:
    UnwindRanges() = default;
    // Of a damaged table, it keeps what comes before the damage.
    explicit UnwindRanges(const elf::ElfFile& file);

    std::optional<AddressRange> covering(uint64_t address) const;

    // The space between the entries around an address that none covers.
    AddressRange gap_around(uint64_t address) const;

private:
    std::vector<AddressRange> ranges_;
};

}  // namespace sepia::symbols
