// One unit's line table (DWARF 5, section 6.2, and versions 2 to 4).
//
// libdw keeps and sorts every row, also where only a file's name is wanted, and mixes in the rows of
// functions that the linker dropped, which then shadow real code. This runs the program once, for the
// addresses wanted.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/symbols/byte_reader.h"

namespace sepia::symbols {

struct LineSections {
    std::string_view lines;         // .debug_line
    std::string_view line_strings;  // .debug_line_str
    std::string_view strings;       // .debug_str
};

struct LineRow {
    uint64_t file = 0;
    uint32_t line = 0;
    bool found = false;
    uint32_t discriminator = 0;  // Tells apart the basic blocks of one line.
    uint32_t first_line = 0;     // Of the rows of that file that have its address.
};

class LineTable {
public:
    LineTable() = default;
    // A damaged table has no files and no rows.
    LineTable(const LineSections& sections, uint64_t offset, std::string_view compilation_directory);

    size_t file_count() const { return files_.size(); }
    std::string path(uint64_t file) const;  // Empty where there is no such file.
    std::string_view md5(uint64_t file) const { return files_[file].md5; }  // Empty where it is not given.

    // The row for each of the ascending `addresses`. Sequences that do not start in code are passed over.
    std::vector<LineRow> find(std::span<const uint64_t> addresses,
                              const std::function<bool(uint64_t)>& is_code) const;

private:
    struct Entry {
        std::string_view name;
        uint64_t directory = 0;
        std::string_view md5;
    };

    static std::vector<Entry> read_entries(ByteReader& header, const LineSections& sections, bool is_64_bit);
    void read_entries_before_5(ByteReader& header, std::string_view compilation_directory);

    std::vector<Entry> directories_;  // The first is the compilation's own.
    std::vector<Entry> files_;
    uint8_t instruction_length_ = 1;
    int8_t line_base_ = 0;
    uint8_t line_range_ = 1;
    uint8_t opcode_base_ = 1;
    std::string_view operand_counts_;
    std::string_view program_;
};

}  // namespace sepia::symbols
