// The lines of a code object's instructions, from any of the three forms that CPython has had for them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sepia::collector::python {

class LineTable {
public:
    LineTable() = default;
    // `version` is 9 for Python 3.9 and so on. Of a damaged table, it keeps what comes before the damage.
    LineTable(int version, std::string_view table, int32_t first_line);

    // `offset` is in bytes, and negative before a frame has begun. 0 for an instruction that has no line.
    uint32_t line_at(int32_t offset) const;

private:
    struct Run {
        int64_t start = 0;
        uint32_t line = 0;
    };

    void add(int64_t start, int64_t line);
    void read_pairs_of_3_9(std::string_view table, int64_t line);
    void read_pairs_of_3_10(std::string_view table, int64_t line);
    void read_locations(std::string_view table, int64_t line);

    std::vector<Run> runs_;  // Each lasts until the next.
};

}  // namespace sepia::collector::python
