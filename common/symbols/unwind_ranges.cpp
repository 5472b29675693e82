// The format is in the Linux Standard Base, "Exception Frames". libdw is of no use here: it does not tell
// where an FDE starts.
#include "common/symbols/unwind_ranges.h"

#include <dwarf.h>

#include <algorithm>
#include <unordered_map>

#include "common/symbols/byte_reader.h"

namespace sepia::symbols {
namespace {

struct Table {
    uint64_t address = 0;
    std::string bytes;
    bool is_64_bit = true;

    uint64_t offset_of(const ByteReader& reader) const { return reader.rest().data() - bytes.data(); }

    uint64_t read_number(ByteReader& reader, uint8_t encoding) const {
        switch (encoding & 0x0f) {
            case DW_EH_PE_absptr:
                return reader.word(is_64_bit);
            case DW_EH_PE_uleb128:
                return reader.uleb128();
            case DW_EH_PE_sleb128:
                return reader.sleb128();
            case DW_EH_PE_udata2:
                return reader.read<uint16_t>();
            case DW_EH_PE_sdata2:
                return reader.read<int16_t>();
            case DW_EH_PE_udata4:
                return reader.read<uint32_t>();
            case DW_EH_PE_sdata4:
                return reader.read<int32_t>();
            case DW_EH_PE_udata8:
            case DW_EH_PE_sdata8:
                return reader.read<uint64_t>();
            default:
                reader.fail();
                return 0;
        }
    }

    uint64_t read_address(ByteReader& reader, uint8_t encoding) const {
        const uint8_t relation = encoding & 0xf0;
        if (relation != DW_EH_PE_absptr && relation != DW_EH_PE_pcrel) reader.fail();
        const uint64_t base = relation == DW_EH_PE_pcrel ? address + offset_of(reader) : 0;
        const uint64_t value = base + read_number(reader, encoding);
        return is_64_bit ? value : static_cast<uint32_t>(value);
    }
};

Table read_table(const elf::ElfFile& file, uint64_t address, uint64_t size) {
    return {address, file.read(ElfAddress{address}, size), file.is_64_bit()};
}

Table find_table(const elf::ElfFile& file) {
    if (const elf::Section* section = file.find_section(".eh_frame")) {
        return read_table(file, section->header.sh_addr, section->header.sh_size);
    }
    const GElf_Phdr* segment = file.find_segment(PT_GNU_EH_FRAME);
    if (segment == nullptr) return {};
    const Table header = read_table(file, segment->p_vaddr, 16);
    ByteReader reader(header.bytes);
    const auto encoding = static_cast<uint8_t>(reader.read<uint32_t>() >> 8);
    const uint64_t address = header.read_address(reader, encoding);
    return reader.failed() ? Table{} : read_table(file, address, UINT64_MAX);
}

// How the FDEs of a CIE write their addresses.
uint8_t address_encoding(const Table& table, ByteReader cie) {
    const auto version = cie.read<uint8_t>();
    const std::string_view augmentation = cie.text();
    if (!augmentation.starts_with('z')) return DW_EH_PE_absptr;
    cie.uleb128();                                       // Code alignment.
    cie.sleb128();                                       // Data alignment.
    version == 1 ? cie.read<uint8_t>() : cie.uleb128();  // The return address's column.
    cie.uleb128();                                       // The size of the augmentation's data.
    for (const char letter : augmentation.substr(1)) {
        if (letter == 'R') return cie.read<uint8_t>();
        if (letter == 'L') cie.read<uint8_t>();
        if (letter == 'P') table.read_number(cie, cie.read<uint8_t>());
    }
    return DW_EH_PE_absptr;
}

}  // namespace

UnwindRanges::UnwindRanges(const elf::ElfFile& file) {
    const Table table = find_table(file);
    const bool ends_with_terminator = !file.has_section(".eh_frame");
    std::unordered_map<uint64_t, uint8_t> encodings;  // By the CIE's offset.
    for (ByteReader reader(table.bytes); !reader.empty();) {
        const uint64_t offset = table.offset_of(reader);
        uint64_t length = reader.read<uint32_t>();
        if (length == 0 && ends_with_terminator) break;
        if (length == UINT32_MAX) length = reader.read<uint64_t>();
        const uint64_t body = table.offset_of(reader);
        ByteReader entry(reader.bytes(length));
        const auto distance_to_cie = entry.read<uint32_t>();
        if (entry.failed()) continue;
        if (distance_to_cie == 0) {
            encodings[offset] = address_encoding(table, entry);
        } else if (const auto cie = encodings.find(body - distance_to_cie); cie != encodings.end()) {
            const uint64_t start = table.read_address(entry, cie->second);
            const uint64_t end = start + table.read_number(entry, cie->second);
            if (!entry.failed() && start != 0 && end > start) ranges_.push_back({start, end});
        }
    }
    // A merge sort, as the entries come in long ascending runs.
    std::stable_sort(ranges_.begin(), ranges_.end(),
                     [](const AddressRange& a, const AddressRange& b) { return a.start < b.start; });
}

std::optional<AddressRange> UnwindRanges::covering(uint64_t address) const {
    const auto next = std::ranges::upper_bound(ranges_, address, {}, &AddressRange::start);
    if (next == ranges_.begin() || next[-1].end <= address) return std::nullopt;
    return next[-1];
}

AddressRange UnwindRanges::gap_around(uint64_t address) const {
    const auto next = std::ranges::upper_bound(ranges_, address, {}, &AddressRange::start);
    return {next == ranges_.begin() ? 0 : next[-1].end, next == ranges_.end() ? UINT64_MAX : next->start};
}

}  // namespace sepia::symbols
