#include "common/symbols/dwarf/dwarf_file.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include <array>

#include "common/os/error.h"
#include "common/symbols/byte_reader.h"
#include "common/symbols/section_cache.h"

namespace sepia::symbols {
namespace {

// A mapped file that is cut short kills its reader, so only files that are slow to copy are mapped.
constexpr uint64_t kLargestCopiedFile = 16 << 20;
constexpr uint64_t kLargestSection = uint64_t{16} << 30;
constexpr uint64_t kSmallestCachedSection = 32 << 10;
constexpr uint32_t kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack.

constexpr std::array<std::string_view, 11> kSectionsRead{"abbrev", "addr",        "aranges", "info",
                                                         "line",   "line_str",    "ranges",  "rnglists",
                                                         "str",    "str_offsets", "types"};

// "info" for .debug_info and .zdebug_info; empty for a section that is not DWARF.
std::string_view dwarf_name(const elf::Section& section) {
    ByteReader name(section.name);
    return name.skip(".debug_") || name.skip(".zdebug_") ? name.rest() : "";
}

// libdw passes over a section without contents. Only our copy of the header changes.
void hide(const elf::Section& section) {
    GElf_Shdr header = section.header;
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section.handle, &header);
}

// Gives back the whole pages of a mapped file that have been read, and will not be again.
void release_pages(std::string_view bytes) {
    constexpr uintptr_t kPage = 4096;
    const uintptr_t first = (reinterpret_cast<uintptr_t>(bytes.data()) + kPage - 1) & -kPage;
    const uintptr_t end = reinterpret_cast<uintptr_t>(bytes.data() + bytes.size()) & -kPage;
    if (end > first) ::madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
}

bool inflate(uint32_t method, std::string_view packed, char* into, size_t size) {
    if (method == kCompressedWithZstd)
        return ZSTD_decompress(into, size, packed.data(), packed.size()) == size;
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> zlib(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    return method == ELFCOMPRESS_ZLIB && zlib &&
           libdeflate_zlib_decompress(zlib.get(), packed.data(), packed.size(), into, size, nullptr) ==
               LIBDEFLATE_SUCCESS;
}

}  // namespace

elf::ElfFile::Access access_for_dwarf(const elf::Image& image) {
    // A package's file is replaced, and never cut short.
    const bool is_packaged = image.path().starts_with("/usr/lib/debug/");
    return is_packaged || image.size() > kLargestCopiedFile ? elf::ElfFile::Access::map
                                                            : elf::ElfFile::Access::copy;
}

// libelf could do this, but with zlib, which is slower, and before version 0.189 not for zstd.
std::string_view decompress_section(const elf::ElfFile& file, const elf::Section& section,
                                    std::shared_ptr<const void>& owner) {
    const SectionCache cache("section", file, section, kSmallestCachedSection);
    if (const auto entry = cache.find()) {
        owner = entry;
        return entry->bytes;
    }
    ByteReader reader(file.contents(section));
    const auto method = static_cast<uint32_t>(reader.word(file.is_64_bit()));
    const uint64_t size = reader.word(file.is_64_bit());
    reader.word(file.is_64_bit());  // The alignment.
    const std::shared_ptr<char[]> bytes(size <= kLargestSection ? new (std::nothrow) char[size] : nullptr);
    if (!bytes || !inflate(method, reader.rest(), bytes.get(), size))
        throw Error(section.name + " in " + file.image()->path() + " cannot be decompressed");
    if (file.image()->size() > kLargestCopiedFile) release_pages(reader.rest());
    cache.store({bytes.get(), size});
    owner = bytes;
    return {bytes.get(), size};
}

DwarfFile::DwarfFile(const elf::SharedImage& image) : elf_(image, access_for_dwarf(*image)) {
    for (const elf::Section& section : elf_.sections()) {
        const std::string_view name = dwarf_name(section);
        if (section.name == ".gnu_debugaltlink") {
            ByteReader link(elf_.contents(section));
            const std::string path(link.text());
            wanted_supplement_ = {.build_id = elf::to_hex(link.rest()), .path = image->path(), .link = path};
            hide(section);  // libdw would take any file at that path, whatever its build id.
        } else if (!name.empty() && std::ranges::find(kSectionsRead, name) == kSectionsRead.end()) {
            hide(section);  // libdw would read and decompress it.
        } else if (!name.empty() && (section.header.sh_flags & SHF_COMPRESSED) != 0) {
            decompress(section);
        }
    }
    dwarf_.reset(dwarf_begin_elf(elf_.handle(), DWARF_C_READ, nullptr));
    if (!dwarf_) throw Error("the DWARF in " + image->path() + " cannot be read: " + dwarf_errmsg(-1));
}

void DwarfFile::decompress(const elf::Section& section) {
    const std::string_view bytes = decompress_section(elf_, section, decompressed_.emplace_back());
    Elf_Data* const converted = elf_getdata(section.handle, nullptr);
    Elf_Data* const stored = elf_rawdata(section.handle, nullptr);
    if (converted == nullptr || stored == nullptr)
        throw Error(section.name + " in " + elf_.image()->path() + " cannot be decompressed");
    // libdw reads one or the other, depending on its version.
    for (Elf_Data* data : {converted, stored}) {
        data->d_buf = const_cast<char*>(bytes.data());  // It only reads them.
        data->d_size = bytes.size();
        data->d_type = ELF_T_BYTE;
    }
    GElf_Shdr header = section.header;
    header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    gelf_update_shdr(section.handle, &header);
}

std::string_view DwarfFile::section(std::string_view name) const {
    for (const elf::Section& section : elf_.sections()) {
        if (dwarf_name(section) != name) continue;
        const Elf_Data* data = elf_getdata(section.handle, nullptr);
        if (data != nullptr && data->d_buf != nullptr)
            return {static_cast<const char*>(data->d_buf), data->d_size};
    }
    return {};
}

void DwarfFile::add_supplement(const elf::SharedImage& image) {
    supplement_ = std::make_unique<DwarfFile>(image);
    dwarf_setalt(handle(), supplement_->handle());
}

}  // namespace sepia::symbols
