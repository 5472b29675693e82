#include "common/symbols/dwarf/line_table.h"

#include <dwarf.h>

#include <filesystem>
#include <utility>

namespace sepia::symbols {
namespace {

struct Field {
    uint64_t number = 0;
    std::string_view text;
};

Field read_field(ByteReader& reader, uint64_t form, const LineSections& sections, bool is_64_bit) {
    switch (form) {
        case DW_FORM_string:
            return {.text = reader.text()};
        case DW_FORM_line_strp:
            return {.text = text_at(sections.line_strings, reader.word(is_64_bit))};
        case DW_FORM_strp:
            return {.text = text_at(sections.strings, reader.word(is_64_bit))};
        case DW_FORM_udata:
            return {reader.uleb128()};
        case DW_FORM_data1:
            return {reader.read<uint8_t>()};
        case DW_FORM_data2:
            return {reader.read<uint16_t>()};
        case DW_FORM_data4:
        case DW_FORM_data8:
            return {reader.word(form == DW_FORM_data8)};
        case DW_FORM_data16:
        case DW_FORM_block:
            return {.text = reader.bytes(form == DW_FORM_data16 ? 16 : reader.uleb128())};
        default:
            reader.fail();
            return {};
    }
}

// Units reach one header by different ways. Dropping "x/.." is wrong only where x is a symbolic link.
std::string tidy(const std::filesystem::path& path) {
    const std::filesystem::path normal = path.lexically_normal();
    std::error_code error;
    if (path.is_absolute() && normal != path && !std::filesystem::exists(normal, error)) {
        const std::filesystem::path resolved = std::filesystem::canonical(path, error);
        if (!error) return resolved;
    }
    return normal;
}

// The state machine's registers, and what its rows mean for the addresses wanted.
class RowMatcher {
public:
    RowMatcher(std::span<const uint64_t> addresses, const std::function<bool(uint64_t)>& is_code)
        : addresses_(addresses), is_code_(is_code), rows_(addresses.size()) {}

    // A row holds until the next; of several at one address, the last.
    void add_row() {
        const bool repeats = in_sequence_ && address == previous_address_ && file == previous_.file;
        if (!in_sequence_) {
            in_sequence_ = true;
            next_ = is_code_(address) ? std::ranges::lower_bound(addresses_, address) - addresses_.begin()
                                      : addresses_.size();
        }
        for (; next_ < addresses_.size() && addresses_[next_] < address; ++next_) {
            if (!rows_[next_].found) rows_[next_] = previous_;
        }
        previous_ = {file, line, true, std::exchange(discriminator, 0),
                     repeats ? previous_.first_line : line};
        previous_address_ = address;
    }

    void end_sequence() {
        add_row();
        in_sequence_ = false;
        address = 0;
        file = line = 1;
    }

    std::vector<LineRow> take_rows() { return std::move(rows_); }

    uint64_t address = 0;
    uint64_t file = 1;
    uint32_t line = 1;
    uint32_t discriminator = 0;

private:
    std::span<const uint64_t> addresses_;
    const std::function<bool(uint64_t)>& is_code_;
    std::vector<LineRow> rows_;
    LineRow previous_;
    uint64_t previous_address_ = 0;
    size_t next_ = 0;
    bool in_sequence_ = false;
};

}  // namespace

LineTable::LineTable(const LineSections& sections, uint64_t offset, std::string_view compilation_directory) {
    ByteReader section(sections.lines);
    section.bytes(offset);
    const auto length = section.read<uint32_t>();
    const bool is_64_bit = length == UINT32_MAX;
    ByteReader unit(section.bytes(is_64_bit ? section.read<uint64_t>() : length));
    const auto version = unit.read<uint16_t>();
    if (version < 2 || version > 5) return;
    if (version == 5) unit.bytes(2);  // The sizes of an address and a segment selector.

    ByteReader header(unit.bytes(unit.word(is_64_bit)));
    instruction_length_ = header.read<uint8_t>();
    header.bytes(version >= 4 ? 2 : 1);  // Operations in an instruction (1 on x86), and default_is_stmt.
    line_base_ = header.read<int8_t>();
    line_range_ = header.read<uint8_t>();
    opcode_base_ = header.read<uint8_t>();
    operand_counts_ = header.bytes(opcode_base_ - 1);
    if (version == 5) {
        directories_ = read_entries(header, sections, is_64_bit);
        files_ = read_entries(header, sections, is_64_bit);
    } else {
        read_entries_before_5(header, compilation_directory);
    }
    if (header.failed() || line_range_ == 0) {
        files_.clear();
        return;
    }
    program_ = unit.rest();
}

std::vector<LineTable::Entry> LineTable::read_entries(ByteReader& header, const LineSections& sections,
                                                      bool is_64_bit) {
    std::vector<std::pair<uint64_t, uint64_t>> format(header.read<uint8_t>());
    for (auto& [content, form] : format) {
        content = header.uleb128();
        form = header.uleb128();
    }
    const uint64_t count = header.uleb128();
    if (count > header.rest().size()) header.fail();
    std::vector<Entry> entries;
    while (entries.size() < count && !header.failed()) {
        Entry& entry = entries.emplace_back();
        for (const auto& [content, form] : format) {
            const Field field = read_field(header, form, sections, is_64_bit);
            if (content == DW_LNCT_path) entry.name = field.text;
            if (content == DW_LNCT_directory_index) entry.directory = field.number;
            // The GNU assembler writes zeros for a file whose sum it was not told.
            if (content == DW_LNCT_MD5 && field.text.find_first_not_of('\0') != std::string_view::npos)
                entry.md5 = field.text;
        }
    }
    return entries;
}

void LineTable::read_entries_before_5(ByteReader& header, std::string_view compilation_directory) {
    directories_.push_back({compilation_directory});
    for (std::string_view name; !(name = header.text()).empty();) directories_.push_back({name});
    files_.emplace_back();  // They count from 1.
    for (std::string_view name; !(name = header.text()).empty();) {
        files_.push_back({name, header.uleb128()});
        header.uleb128();  // Its time.
        header.uleb128();  // Its size.
    }
}

std::string LineTable::path(uint64_t file) const {
    if (file >= files_.size() || files_[file].name.empty()) return {};
    const Entry& entry = files_[file];
    std::filesystem::path path;  // Appending an absolute path replaces what came before.
    if (entry.directory < directories_.size()) {
        path = directories_.front().name;
        if (entry.directory != 0) path /= directories_[entry.directory].name;
    }
    return tidy(path / entry.name);
}

std::vector<LineRow> LineTable::find(std::span<const uint64_t> addresses,
                                     const std::function<bool(uint64_t)>& is_code) const {
    RowMatcher state(addresses, is_code);
    const auto advance = [&](uint64_t instructions) { state.address += instructions * instruction_length_; };
    for (ByteReader program(program_); !program.empty();) {
        const auto opcode = program.read<uint8_t>();
        if (opcode >= opcode_base_) {
            advance((opcode - opcode_base_) / line_range_);
            state.line += line_base_ + (opcode - opcode_base_) % line_range_;
            state.add_row();
            continue;
        }
        switch (opcode) {
            case 0: {
                ByteReader extended(program.bytes(program.uleb128()));
                const auto action = extended.read<uint8_t>();
                if (action == DW_LNE_end_sequence) state.end_sequence();
                if (action == DW_LNE_set_discriminator) state.discriminator = extended.uleb128();
                if (action == DW_LNE_set_address) state.address = extended.word(extended.rest().size() == 8);
                break;
            }
            case DW_LNS_copy:
                state.add_row();
                break;
            case DW_LNS_advance_pc:
                advance(program.uleb128());
                break;
            case DW_LNS_advance_line:
                state.line += static_cast<uint32_t>(program.sleb128());
                break;
            case DW_LNS_set_file:
                state.file = program.uleb128();
                break;
            case DW_LNS_const_add_pc:
                advance((255 - opcode_base_) / line_range_);
                break;
            case DW_LNS_fixed_advance_pc:
                state.address += program.read<uint16_t>();
                break;
            default:
                for (auto count = static_cast<uint8_t>(operand_counts_[opcode - 1]); count > 0; --count) {
                    program.uleb128();
                }
        }
    }
    return state.take_rows();
}

}  // namespace sepia::symbols
