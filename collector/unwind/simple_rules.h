// Works out the rules of ordinary compiled code straight from .eh_frame. libdw allocates a table of all
// registers for each address, and keeps each entry in a tree, which takes several times as long.
#pragma once

#include "collector/unwind/frame_rule.h"
#include "common/elf/elf_file.h"
#include "common/symbols/unwind_table.h"

namespace sepia::unwind {

class SimpleRules {
public:
    explicit SimpleRules(const elf::ElfFile& file);

    // Nothing where the rule is of another kind, or anything on the way to it is unusual.
    std::optional<FrameRule> find(ElfAddress address) const;

private:
    std::optional<uint64_t> offset_of_entry(uint64_t address) const;

    symbols::UnwindTable table_;
    std::string_view index_;  // Of .eh_frame_hdr: each function's start, and its entry.
    uint64_t index_base_ = 0;
};

}  // namespace sepia::unwind
