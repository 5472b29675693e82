// A parsed view of an ELF image. It belongs to one thread at a time; each thread makes its own.
#pragma once

#include <gelf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/elf/image.h"

namespace sepia::elf {

struct Section {
    std::string name;
    GElf_Shdr header{};
    Elf_Scn* handle = nullptr;

    bool holds(ElfAddress address) const { return raw(address) - header.sh_addr < header.sh_size; }
    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
    bool is_plt() const { return name == ".plt" || name == ".iplt" || name.starts_with(".plt."); }
};

class ElfFile {
public:
    // `copy` reads sections on demand, and survives the file being truncated. `map` suits large debug files.
    enum class Access { copy, map };

    // Throws Error, saying what is wrong, unless it is an x86 ELF file with sound headers.
    explicit ElfFile(SharedImage image, Access access = Access::copy);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    const SharedImage& image() const { return image_; }
    Elf* handle() const { return handle_.get(); }
    bool is_64_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
    ElfAddress entry() const { return ElfAddress{header_.e_entry}; }
    const std::string& build_id() const { return build_id_; }  // Lower-case hex, or empty.

    // For code. Prefers the executable PT_LOAD, since lld and mold put several segments in one file page.
    std::optional<ElfAddress> address_of(FileOffset offset) const;
    std::optional<FileOffset> offset_of(ElfAddress address) const;

    bool has_section(std::string_view name) const;  // With contents in this file.
    bool in_plt(ElfAddress address) const;          // In .plt, .plt.sec, .plt.got or .iplt.

    const std::vector<GElf_Phdr>& segments() const { return segments_; }
    const GElf_Phdr* find_segment(uint32_t type) const;

    // By index. A file may have none, and still run.
    const std::vector<Section>& sections() const { return sections_; }
    const Section* find_section(std::string_view name) const;  // With contents in this file, or null.
    bool sections_damaged() const { return sections_damaged_; }

    // As stored, and for as long as this object lives. Empty where they cannot be read.
    std::string_view contents(const Section& section) const;

    // Up to `size` bytes of the loaded program: fewer where the segment ends, none outside any.
    std::string read(ElfAddress address, uint64_t size) const;

private:
    struct End {
        void operator()(Elf* handle) const { elf_end(handle); }
    };

    void read_segments();
    void read_sections();
    void read_build_id();

    SharedImage image_;
    std::string bytes_;  // libelf writes to a file that is in memory, so each view has its copy.
    std::unique_ptr<Elf, End> handle_;
    GElf_Ehdr header_{};
    std::vector<GElf_Phdr> segments_;
    std::vector<Section> sections_;
    std::vector<const Section*> plts_;
    bool sections_damaged_ = false;
    std::string build_id_;
};

// Lower-case hex, as build ids are written.
std::string to_hex(std::string_view bytes);

}  // namespace sepia::elf
