#include "common/symbols/elf_symbols.h"

#include <lzma.h>

#include "common/symbols/byte_reader.h"
#include "common/symbols/packed_symbols.h"
#include "common/symbols/section_cache.h"

namespace sepia::symbols {
namespace {

constexpr size_t kLargestMiniDebugInfo = 256 << 20;
constexpr uint64_t kSmallestCachedTable = 2000 * sizeof(Elf64_Sym);
constexpr uint16_t kHiddenVersion = 0x8000;

const elf::Section* section_of_type(const elf::ElfFile& file, uint32_t type) {
    for (const elf::Section& section : file.sections()) {
        if (section.header.sh_type == type) return &section;
    }
    return nullptr;
}

std::optional<SymbolKind> kind_of(const elf::ElfFile& file, const Elf64_Sym& entry) {
    const bool in_code = entry.st_shndx < file.sections().size() && file.sections()[entry.st_shndx].is_code();
    if (!in_code && entry.st_shndx != SHN_XINDEX) return std::nullopt;
    switch (ELF64_ST_TYPE(entry.st_info)) {
        case STT_FUNC:
            return SymbolKind::function;
        case STT_GNU_IFUNC:
            return SymbolKind::resolver;
        case STT_NOTYPE:
            return SymbolKind::label;
        default:
            return std::nullopt;
    }
}

Binding binding_of(const Elf64_Sym& entry) {
    const unsigned binding = ELF64_ST_BIND(entry.st_info);
    return binding == STB_LOCAL ? Binding::local : binding == STB_WEAK ? Binding::weak : Binding::global;
}

// Linkers list the globals that they made local under no name, or after the last start-up file.
bool names_a_source(std::string_view file) {
    return !file.empty() && !file.ends_with(".o") && file != "crtstuff.c" && file != "<artificial>" &&
           !file.starts_with("ld-temp");
}

// The dynamic loader's _start runs on into _dl_start_user, from which it calls the libraries' constructors.
bool starts_no_function(std::string_view label) {
    return label.starts_with('.') || label == "_dl_start_user";
}

// In order of address.
std::optional<SymbolList> parse_symbols(const elf::ElfFile& file, const elf::Section& section) {
    const SymbolSection table(file, section);
    if (table.damaged()) return std::nullopt;
    const elf::Section* version_section =
        section.header.sh_type == SHT_DYNSYM ? section_of_type(file, SHT_GNU_versym) : nullptr;
    ByteReader versions(version_section != nullptr ? file.contents(*version_section) : "");

    SymbolList list;
    list.symbols.reserve(table.size());
    uint32_t unit = 0;
    for (size_t index = 0; index < table.size(); ++index) {
        const Elf64_Sym entry = table.entry(index);
        const bool hidden_version = (versions.read<uint16_t>() & kHiddenVersion) != 0;
        if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) {
            unit = names_a_source(table.name(entry)) ? list.units.size() : 0;
            if (unit != 0) list.units.push_back(table.name(entry));
        }
        const std::optional<SymbolKind> kind = kind_of(file, entry);
        if (!kind || entry.st_value + entry.st_size < entry.st_value) continue;
        const std::string_view versioned = table.name(entry);
        const std::string_view name = versioned.substr(0, versioned.find('@'));
        const std::string_view version = versioned.substr(name.size());
        if (name.empty() || (kind == SymbolKind::label && starts_no_function(name))) continue;
        const Binding binding = binding_of(entry);
        const bool is_static =
            binding == Binding::local && ELF64_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
        list.symbols.push_back(
            {.start = entry.st_value,
             .size = entry.st_size,
             .name = name,
             .unit = is_static ? unit : 0,
             .binding = binding,
             .kind = *kind,
             .outdated = hidden_version || (!version.empty() && !version.starts_with("@@"))});
    }
    std::ranges::sort(list.symbols, {}, &Symbol::start);
    return list;
}

std::optional<SymbolList> load_symbols(const elf::ElfFile& file, const elf::Section& section) {
    const SectionCache cache("symbols1", file, section, kSmallestCachedTable);
    if (const auto entry = cache.find()) {
        if (auto list = unpack_symbols(entry->bytes)) {
            list->owners.push_back(entry);
            return list;
        }
    }
    auto list = parse_symbols(file, section);
    if (list && cache.keeps_anything()) cache.store(pack_symbols(*list));
    return list;
}

}  // namespace

SymbolSection::SymbolSection(const elf::ElfFile& file, const elf::Section& section)
    : entry_size_(file.is_64_bit() ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
      entries_(file.contents(section)) {
    if (section.header.sh_link >= file.sections().size()) return;
    const elf::Section& names = file.sections()[section.header.sh_link];
    if (names.header.sh_type == SHT_STRTAB) names_ = file.contents(names);
}

Elf64_Sym SymbolSection::entry(size_t index) const {
    if (index >= size()) return {};
    ByteReader reader(entries_.substr(index * entry_size_));
    if (entry_size_ == sizeof(Elf64_Sym)) return reader.read<Elf64_Sym>();
    const auto narrow = reader.read<Elf32_Sym>();
    return {narrow.st_name,  narrow.st_info,  narrow.st_other,
            narrow.st_shndx, narrow.st_value, narrow.st_size};
}

std::string_view SymbolSection::name(const Elf64_Sym& entry) const {
    return text_at(names_, entry.st_name);
}

bool read_symbols(const elf::ElfFile& file, uint32_t type, SymbolList& list) {
    const elf::Section* section = section_of_type(file, type);
    std::optional<SymbolList> more = section != nullptr ? load_symbols(file, *section) : std::nullopt;
    if (!more) return false;
    if (list.symbols.empty()) {
        list = std::move(*more);
        return true;
    }
    for (Symbol& symbol : more->symbols) symbol.unit += symbol.unit != 0 ? list.units.size() - 1 : 0;
    list.units.insert(list.units.end(), more->units.begin() + 1, more->units.end());
    list.owners.insert(list.owners.end(), more->owners.begin(), more->owners.end());
    const auto added = list.symbols.insert(list.symbols.end(), more->symbols.begin(), more->symbols.end());
    if (std::ranges::is_sorted(list.symbols.begin(), added, {}, &Symbol::start))
        std::ranges::inplace_merge(list.symbols, added, {}, &Symbol::start);
    return true;
}

elf::SharedImage unpack_mini_debug_info(const elf::ElfFile& file) {
    const elf::Section* section = file.find_section(".gnu_debugdata");
    if (section == nullptr) return nullptr;
    const std::string_view packed = file.contents(*section);
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, kLargestMiniDebugInfo, 0);
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
    stream.avail_in = packed.size();
    std::string bytes;
    while (status == LZMA_OK && bytes.size() < kLargestMiniDebugInfo) {
        bytes.resize(std::min(2 * bytes.size() + 4 * packed.size() + 1, kLargestMiniDebugInfo));
        stream.next_out = reinterpret_cast<uint8_t*>(bytes.data()) + stream.total_out;
        stream.avail_out = bytes.size() - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
        if (status == LZMA_OK && stream.avail_out != 0) return nullptr;  // It is cut short.
    }
    if (status != LZMA_STREAM_END) return nullptr;
    bytes.resize(stream.total_out);
    return std::make_shared<const elf::Image>(std::move(bytes), file.image()->path());
}

}  // namespace sepia::symbols
