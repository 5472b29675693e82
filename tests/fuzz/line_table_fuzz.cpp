// The input is .debug_line, and serves as the string sections too.
#include "common/symbols/dwarf/line_table.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view section = fuzz::as_text(data, size);
    const symbols::LineTable table({section, section, section}, 0, "/no/such/directory");
    const std::vector<uint64_t> addresses{0, 0x1000, 0x1001, 0x1004, 0x1020, 0x2000, UINT64_MAX};
    const auto rows = table.find(addresses, [](uint64_t address) { return address >= 0x1000; });
    fuzz::require(rows.size() == addresses.size(), "each address has a row");
    fuzz::require(!rows.front().found, "a sequence outside the code is passed over");
    for (const symbols::LineRow& row : rows) {
        if (row.found && !table.path(row.file).empty())
            fuzz::require(row.file < table.file_count(), "a path is of a file in the table");
    }
    return 0;
}
