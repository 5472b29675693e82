// A parsed view of an ELF image. It belongs to one thread at a time; each thread makes its own.
#pragma once

#include <libelf.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/elf/image.h"

namespace sepia::elf {

class ElfFile {
public:
    // `copy` reads sections on demand, and survives the file being truncated. `map` suits large debug files.
    enum class Access { copy, map };

    // Throws Error, saying what is wrong, unless it is an x86 ELF file with sound headers.
    explicit ElfFile(SharedImage image, Access access = Access::copy);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    const SharedImage& image() const;
    Elf* handle() const;
    bool is_64_bit() const;
    ElfAddress entry() const;
    const std::string& build_id() const;  // Lower-case hex, or empty.

    // For code. Prefers the executable PT_LOAD, since lld and mold put several segments in one file page.
    std::optional<ElfAddress> address_of(FileOffset offset) const;
    std::optional<FileOffset> offset_of(ElfAddress address) const;

    bool has_section(std::string_view name) const;  // With contents in this file.
    bool in_plt(ElfAddress address) const;          // In .plt, .plt.sec, .plt.got or .iplt.
};

}  // namespace sepia::elf
