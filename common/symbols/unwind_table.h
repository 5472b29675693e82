// The entries of .eh_frame, as the Linux Standard Base describes them in "Exception Frames".
#pragma once

#include <optional>

#include "common/symbols/byte_reader.h"

namespace sepia::symbols {

struct AddressRange {
    uint64_t start = 0;
    uint64_t end = 0;
};

// What several functions share (a CIE).
struct CommonEntry {
    uint64_t code_alignment = 1;
    int64_t data_alignment = 1;
    uint64_t return_column = 0;
    uint8_t address_encoding = 0;
    std::optional<uint8_t> handlers_encoding;  // Where its functions may have exception handlers.
    bool has_augmentation_data = false;
    bool is_ordinary = false;  // No signal frame, and nothing that is not understood.
    std::string_view instructions;
};

// Of one function (an FDE).
struct FunctionEntry {
    AddressRange code;
    std::string_view instructions;
    std::string_view augmentation;  // Starts with the address of its table of handlers, if it may have one.
};

struct UnwindTable {
    // An entry of either kind, not yet parsed.
    struct Entry {
        std::string_view body;
        std::optional<uint64_t> common;  // The offset of a function's common entry.
        uint64_t next = 0;
    };

    uint64_t address = 0;
    std::string_view bytes;
    bool is_64_bit = true;

    // Nothing where it overruns the table. The terminator has an empty body.
    std::optional<Entry> entry_at(uint64_t offset) const;

    CommonEntry parse_common(std::string_view body) const;
    std::optional<FunctionEntry> parse_function(std::string_view body, const CommonEntry& common) const;

    // `reader` is over these bytes.
    uint64_t read_address(ByteReader& reader, uint8_t encoding) const;

private:
    uint64_t read_number(ByteReader& reader, uint8_t encoding) const;
};

}  // namespace sepia::symbols
