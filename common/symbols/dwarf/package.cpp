#include "common/symbols/dwarf/package.h"

#include <elfutils/version.h>
#include <sys/mman.h>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/byte_reader.h"
#include "common/symbols/dwarf/entries.h"

namespace sepia::symbols {
namespace {

// Stands in a file for a section that is too large to copy for each unit, until `lend` replaces it.
constexpr std::string_view kLentLater{"\0", 1};
constexpr const char* kSplitStrings = ".debug_str.dwo";

// Null for those that naming does not need.
const char* section_of_column(uint32_t column, bool is_version_5) {
    if (column == 1) return ".debug_info.dwo";
    if (column == 3) return ".debug_abbrev.dwo";
    if (column == 6) return ".debug_str_offsets.dwo";
    return column == 8 && is_version_5 ? ".debug_rnglists.dwo" : nullptr;
}

template <class... Values>
std::string bytes_of(const Values&... values) {
    std::string bytes;
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
    return bytes;
}

// Empty where the system refuses.
os::Descriptor elf_file_with(const std::map<std::string, std::string_view>& sections) {
    std::string contents;
    std::string names(1, '\0');
    std::string table = bytes_of(Elf64_Shdr{});
    const auto add = [&](size_t name, uint32_t type, std::string_view bytes) {
        table += bytes_of(Elf64_Shdr{.sh_name = static_cast<uint32_t>(name),
                                     .sh_type = type,
                                     .sh_offset = sizeof(Elf64_Ehdr) + contents.size(),
                                     .sh_size = bytes.size(),
                                     .sh_addralign = 1});
        contents += bytes;
    };
    for (const auto& [name, bytes] : sections) {
        add(names.size(), SHT_PROGBITS, bytes);
        names.append(name).push_back('\0');
    }
    add(0, SHT_STRTAB, names);
    contents.append(-contents.size() % alignof(Elf64_Shdr), '\0');
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(Elf64_Ehdr) + contents.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(sections.size() + 2),
        .e_shstrndx = static_cast<uint16_t>(sections.size() + 1)};
    os::Descriptor file(::memfd_create("sepia-dwarf", MFD_CLOEXEC));
    return file && os::write_all(file.get(), bytes_of(header) + contents + table) ? std::move(file)
                                                                                  : os::Descriptor();
}

void lend(Dwarf* dwarf, std::string_view name, std::string_view bytes) {
    Elf* const file = dwarf_getelf(dwarf);
    size_t names = 0;
    if (bytes.empty() || elf_getshdrstrndx(file, &names) != 0) return;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file, section)) != nullptr;) {
        GElf_Shdr header;
        const char* own =
            gelf_getshdr(section, &header) != nullptr ? elf_strptr(file, names, header.sh_name) : nullptr;
        if (own == nullptr || own != name) continue;
        // libdw reads one or the other, depending on its version, and writes to neither.
        for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
            if (data == nullptr) continue;
            data->d_buf = const_cast<char*>(bytes.data());
            data->d_size = bytes.size();
        }
    }
}

struct Skeleton {
    Dwarf_Half version = 0;
    uint8_t address_size = 0;
    uint64_t id = 0;
    Dwarf_Addr base_address = 0;
    uint64_t addresses_offset = 0;
    uint64_t ranges_offset = 0;  // Only before version 5.

    // Its .debug_abbrev. GNU's attributes need two bytes each.
    std::string abbreviations() const {
        std::string bytes{1, static_cast<char>(version >= 5 ? DW_TAG_skeleton_unit : DW_TAG_compile_unit), 0};
        const auto add = [&](unsigned name, char form) {
            if (name >= 0x80) bytes += static_cast<char>(name | 0x80);
            bytes += {static_cast<char>(name >= 0x80 ? name >> 7 : name), form};
        };
        add(version >= 5 ? +DW_AT_dwo_name : +DW_AT_GNU_dwo_name, DW_FORM_string);
        add(DW_AT_low_pc, DW_FORM_addr);
        add(version >= 5 ? +DW_AT_addr_base : +DW_AT_GNU_addr_base, DW_FORM_data8);
        if (version < 5) add(DW_AT_GNU_ranges_base, DW_FORM_data8);
        if (version < 5) add(DW_AT_GNU_dwo_id, DW_FORM_data8);
        return bytes.append(3, '\0');
    }

    // Its .debug_info.
    std::string unit(const std::string& split_path) const {
        std::string bytes =
            version >= 5 ? bytes_of(Dwarf_Half{5}, uint8_t{DW_UT_skeleton}, address_size, uint32_t{0}, id)
                         : bytes_of(Dwarf_Half{4}, uint32_t{0}, address_size);
        bytes += '\1' + split_path + '\0' + bytes_of(base_address).substr(0, address_size) +
                 bytes_of(addresses_offset);
        if (version < 5) bytes += bytes_of(ranges_offset, id);
        return bytes_of(static_cast<uint32_t>(bytes.size())) + bytes;
    }
};

}  // namespace

DwarfPackage::DwarfPackage(const elf::SharedImage& image) : elf_(image, access_for_dwarf(*image)) {
    for (const elf::Section& section : elf_.sections()) {
        bool is_needed = section.name == kSplitStrings || section.name == ".debug_cu_index";
        for (const uint32_t column : {1, 3, 6, 8})
            is_needed |= section.name == section_of_column(column, true);
        if (!is_needed) continue;
        const bool is_compressed = (section.header.sh_flags & SHF_COMPRESSED) != 0;
        sections_[section.name] = is_compressed
                                      ? decompress_section(elf_, section, decompressed_.emplace_back())
                                      : elf_.contents(section);
    }
    // libdw trusts that the last string has its end.
    std::string_view& strings = sections_[kSplitStrings];
    strings = strings.substr(0, strings.rfind('\0') + 1);
    read_index(sections_[".debug_cu_index"]);
    if (units_.empty()) throw Error(image->path() + " is not a package of split DWARF");
}

void DwarfPackage::read_index(std::string_view index) {
    ByteReader reader(index);
    const auto version = reader.read<uint32_t>();
    const uint64_t columns = reader.read<uint32_t>();
    const uint64_t rows = reader.read<uint32_t>();
    const uint64_t slots = reader.read<uint32_t>();
    constexpr uint64_t kMostColumns = 16;
    if ((version != 2 && version != 5) || columns > kMostColumns) return;
    ByteReader ids(reader.bytes(slots * sizeof(uint64_t)));
    ByteReader row_numbers(reader.bytes(slots * sizeof(uint32_t)));
    const uint64_t row_size = columns * sizeof(uint32_t);
    const std::string_view headings = reader.bytes(row_size);
    const std::string_view all_offsets = reader.bytes(rows * row_size);
    const std::string_view all_sizes = reader.bytes(rows * row_size);
    while (!reader.failed() && !ids.empty()) {
        const auto id = ids.read<uint64_t>();
        const uint64_t row = row_numbers.read<uint32_t>();
        if (row == 0 || row > rows) continue;
        ByteReader offsets(all_offsets.substr((row - 1) * row_size));
        ByteReader sizes(all_sizes.substr((row - 1) * row_size));
        for (ByteReader heading(headings); !heading.empty();) {
            const char* name = section_of_column(heading.read<uint32_t>(), version == 5);
            ByteReader section(name != nullptr ? sections_[name] : "");
            section.bytes(offsets.read<uint32_t>());
            if (const std::string_view part = section.bytes(sizes.read<uint32_t>()); !part.empty())
                units_[id][name] = part;
        }
    }
}

std::optional<Dwarf_Die> DwarfPackage::split_unit(const DwarfFile& program, Dwarf_Die& skeleton) {
    Skeleton copy;
    if (dwarf_cu_info(skeleton.cu, &copy.version, nullptr, nullptr, nullptr, &copy.id, &copy.address_size,
                      nullptr) != 0 ||
        !units_.contains(copy.id))
        return std::nullopt;
    if (dwarf_lowpc(&skeleton, &copy.base_address) != 0) copy.base_address = 0;
    copy.addresses_offset =
        number_of(skeleton, copy.version >= 5 ? +DW_AT_addr_base : +DW_AT_GNU_addr_base).value_or(0);
    copy.ranges_offset = number_of(skeleton, DW_AT_GNU_ranges_base).value_or(0);

    Sections parts = units_[copy.id];
    // From 0.189 on, libdw measures the strings when it opens a file.
    parts[kSplitStrings] = _ELFUTILS_PREREQ(0, 189) ? sections_[kSplitStrings] : std::string_view(kLentLater);
    const os::Descriptor split_file = elf_file_with(parts);
    const os::Descriptor skeleton_file =
        elf_file_with({{".debug_abbrev", copy.abbreviations()},
                       {".debug_info", copy.unit("/proc/self/fd/" + std::to_string(split_file.get()))},
                       {".debug_addr", kLentLater},
                       {".debug_ranges", kLentLater}});
    Dwarf* const dwarf =
        split_file && skeleton_file ? dwarf_begin(skeleton_file.get(), DWARF_C_READ) : nullptr;
    if (dwarf == nullptr) return std::nullopt;
    skeletons_.emplace_back(dwarf, dwarf_end);
    lend(dwarf, ".debug_addr", program.section("addr"));
    lend(dwarf, ".debug_ranges", program.section("ranges"));
    elf_cntl(dwarf_getelf(dwarf), ELF_C_FDDONE);

    Dwarf_CU* unit = nullptr;
    Dwarf_Die split{};
    if (dwarf_get_units(dwarf, nullptr, &unit, nullptr, nullptr, nullptr, &split) != 0 ||
        split.addr == nullptr)
        return std::nullopt;
    lend(dwarf_cu_getdwarf(split.cu), kSplitStrings, sections_[kSplitStrings]);
    return split;
}

}  // namespace sepia::symbols
