// Finds a module's separate debug file in the usual places, and makes sure that it is the right one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/elf/elf_file.h"

namespace sepia::symbols {

// What a file must be in order to describe a module.
struct DebugIdentity {
    std::string build_id;
    std::string path;             // The module's own.
    std::string link;             // The name in .gnu_debuglink, or empty.
    std::optional<uint32_t> crc;  // Likewise. It decides only where one of the two files has no build id.
};

DebugIdentity debug_identity(const elf::ElfFile& file);

bool has_dwarf(const elf::ElfFile& file);

// Keeps the best of the files that it is offered: one with DWARF, else one with symbols.
class DebugFileChoice {
public:
    explicit DebugFileChoice(DebugIdentity wanted) : wanted_(std::move(wanted)) {}

    const DebugIdentity& wanted() const { return wanted_; }
    const elf::SharedImage& best() const { return best_; }
    bool has_dwarf() const { return has_dwarf_; }

    // Passes over null, damaged and other programs' files.
    void offer(const elf::SharedImage& candidate);

    // By build id and by link: in `search_directories` (not below), beside the module, and in /usr/lib/debug,
    // each of the last two also as the target sees it.
    void offer_local_files(const std::vector<std::string>& search_directories,
                           const os::Descriptor* target_root);

private:
    DebugIdentity wanted_;
    elf::SharedImage best_;
    bool has_dwarf_ = false;
};

// Null if there is none.
elf::SharedImage find_local_debug_file(const elf::ElfFile& file,
                                       const std::vector<std::string>& search_directories,
                                       const os::Descriptor* target_root = nullptr);

}  // namespace sepia::symbols
