// The forms are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "collector/python/line_table.h"

#include <algorithm>

#include "runtime/python/items.h"

namespace sepia::collector::python {
namespace {

// From its lowest six bits upwards. The very lowest is the sign.
int64_t signed_varint_at(std::string_view bytes) {
    constexpr size_t kLongest = 6;
    int64_t value = 0;
    for (size_t index = 0; index < std::min(bytes.size(), kLongest); ++index) {
        value |= int64_t{bytes[index] & 63} << 6 * index;
        if ((bytes[index] & 64) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

}  // namespace

LineTable::LineTable(int version, std::string_view table, int32_t first_line) {
    add(INT64_MIN, first_line);
    if (version == 9) read_pairs_of_3_9(table, first_line);
    if (version == 10) read_pairs_of_3_10(table, first_line);
    if (version >= 11) read_locations(table, first_line);
    runs_.shrink_to_fit();
}

void LineTable::add(int64_t start, int64_t line) {
    const auto known = static_cast<uint32_t>(line > 0 && line <= INT32_MAX ? line : 0);
    if (runs_.empty() || runs_.back().line != known) runs_.push_back({start, known});
}

// Each pair moves on by so many bytes, and then by so many lines.
void LineTable::read_pairs_of_3_9(std::string_view table, int64_t line) {
    int64_t offset = 0;
    for (size_t at = 0; at + 1 < table.size(); at += 2)
        add(offset += static_cast<uint8_t>(table[at]), line += static_cast<int8_t>(table[at + 1]));
    if (table.size() >= SEPIA_PYTHON_LONGEST_LINES) add(offset, 0);  // The rest was not sent.
}

// Each pair is a run of so many bytes, so many lines further on.
void LineTable::read_pairs_of_3_10(std::string_view table, int64_t line) {
    constexpr int8_t kNoLine = -128;
    int64_t offset = 0;
    for (size_t at = 0; at + 1 < table.size(); at += 2) {
        const auto step = static_cast<int8_t>(table[at + 1]);
        add(offset, step == kNoLine ? 0 : line += step);
        offset += static_cast<uint8_t>(table[at]);
    }
    add(offset, 0);
}

// Only an entry's first byte has its top bit set. That byte has the entry's form, and its run's length.
void LineTable::read_locations(std::string_view table, int64_t line) {
    constexpr int kOneLineForm = 10;  // The next two move on by one line and by two.
    constexpr int kFirstFormWithStep = 13;
    constexpr int kNoLocation = 15;
    int64_t offset = 0;
    for (size_t at = 0; at < table.size(); ++at) {
        if ((table[at] & 128) == 0) continue;
        const int form = table[at] >> 3 & 15;
        if (form != kNoLocation && form >= kOneLineForm)
            line += form < kFirstFormWithStep ? form - kOneLineForm : signed_varint_at(table.substr(at + 1));
        add(offset, form == kNoLocation ? 0 : line);
        offset += 2 * ((table[at] & 7) + 1);
    }
    add(offset, 0);
}

uint32_t LineTable::line_at(int32_t offset) const {
    const auto after = std::ranges::upper_bound(runs_, int64_t{offset}, {}, &Run::start);
    return after == runs_.begin() ? 0 : std::prev(after)->line;
}

}  // namespace sepia::collector::python
