// Turns a file's .eh_frame and .debug_frame into our rules. libdw reads all but the simple ones.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/unwind/frame_rule.h"
#include "collector/unwind/simple_rules.h"
#include "common/elf/elf_file.h"

struct Dwarf;
struct Dwarf_CFI_s;

namespace sepia::unwind {

class CfiDecoder {
public:
    // Looks for a separate debug file only when the file's own tables lack an address.
    CfiDecoder(const elf::ElfFile& file, std::vector<std::string> search_directories);

    // Nothing where no entry covers the address. A general rule lives as long as this object.
    std::optional<FrameRule> decode(ElfAddress address) {
        const auto simple = simple_rules_.find(address);
        return simple ? simple : ask_libdw(address);
    }

    // The same, only slower.
    std::optional<FrameRule> ask_libdw(ElfAddress address);

    bool has_tables() const { return eh_frame_ != nullptr || debug_frame_ != nullptr; }

private:
    void open_debug_frame();

    const elf::ElfFile& file_;
    std::vector<std::string> search_directories_;
    std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> eh_frame_;
    SimpleRules simple_rules_;

    bool looked_for_debug_frame_ = false;
    std::unique_ptr<elf::ElfFile> debug_file_;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
    Dwarf_CFI_s* debug_frame_ = nullptr;

    std::deque<GeneralRule> general_rules_;
};

}  // namespace sepia::unwind
