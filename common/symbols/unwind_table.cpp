#include "common/symbols/unwind_table.h"

#include <dwarf.h>

namespace sepia::symbols {

uint64_t UnwindTable::read_number(ByteReader& reader, uint8_t encoding) const {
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

uint64_t UnwindTable::read_address(ByteReader& reader, uint8_t encoding) const {
    const uint8_t relation = encoding & 0xf0;
    if (relation != DW_EH_PE_absptr && relation != DW_EH_PE_pcrel) reader.fail();
    const uint64_t base = relation == DW_EH_PE_pcrel ? address + (reader.rest().data() - bytes.data()) : 0;
    const uint64_t value = base + read_number(reader, encoding);
    return is_64_bit ? value : static_cast<uint32_t>(value);
}

std::optional<UnwindTable::Entry> UnwindTable::entry_at(uint64_t offset) const {
    ByteReader reader(bytes);
    reader.bytes(offset);
    uint64_t length = reader.read<uint32_t>();
    if (length == UINT32_MAX) length = reader.read<uint64_t>();
    const uint64_t start = bytes.size() - reader.rest().size();
    ByteReader fields(reader.bytes(length));
    if (reader.failed()) return std::nullopt;
    const auto distance_to_common = fields.read<uint32_t>();
    Entry entry{.body = fields.rest(), .next = start + length};
    if (distance_to_common != 0) entry.common = start - distance_to_common;
    return entry;
}

CommonEntry UnwindTable::parse_common(std::string_view body) const {
    ByteReader reader(body);
    const auto version = reader.read<uint8_t>();
    const std::string_view augmentation = reader.text();
    CommonEntry common{.code_alignment = reader.uleb128(),
                       .data_alignment = reader.sleb128(),
                       .return_column = version == 1 ? reader.read<uint8_t>() : reader.uleb128(),
                       .address_encoding = DW_EH_PE_absptr,
                       .has_augmentation_data = augmentation.starts_with('z')};
    if (!common.has_augmentation_data) return common;
    ByteReader data(reader.bytes(reader.uleb128()));
    for (const char letter : augmentation.substr(1)) {
        if (letter == 'R') common.address_encoding = data.read<uint8_t>();
        if (letter == 'L') common.handlers_encoding = data.read<uint8_t>();
        if (letter == 'P') read_number(data, data.read<uint8_t>());
    }
    common.is_ordinary = (version == 1 || version == 3) && !reader.failed() && !data.failed() &&
                         augmentation.find_first_not_of("RLP", 1) == std::string_view::npos;
    common.instructions = reader.rest();
    return common;
}

std::optional<FunctionEntry> UnwindTable::parse_function(std::string_view body,
                                                         const CommonEntry& common) const {
    ByteReader reader(body);
    const uint64_t start = read_address(reader, common.address_encoding);
    const uint64_t end = start + read_number(reader, common.address_encoding);
    const std::string_view augmentation = reader.bytes(common.has_augmentation_data ? reader.uleb128() : 0);
    if (reader.failed() || start == 0 || end <= start) return std::nullopt;
    return FunctionEntry{{start, end}, reader.rest(), augmentation};
}

}  // namespace sepia::symbols
