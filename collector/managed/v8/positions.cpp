#include "collector/managed/v8/positions.h"

#include <algorithm>

#include "common/symbols/byte_reader.h"
#include "common/text/split.h"

namespace sepia::collector::managed::v8 {
namespace {

// Wide and ExtraWide are the first two bytecodes, and a debugger's stand-ins for them the next two.
constexpr uint8_t kPrefixBytecodes = 4;
constexpr size_t kOperandScales = 3;
// A table starts at a function's entry, which is just before its first bytecode.
constexpr int64_t kEntryOffset = -1;

int64_t read_folded(symbols::ByteReader& bytes) {
    const uint64_t folded = bytes.uleb128();
    return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
}

}  // namespace

// The lowest bit marks a place in V8's own source. Both fields are stored plus 1.
Position unpack_position(uint64_t bits) {
    return {(bits & 1) != 0 ? -1 : static_cast<int32_t>(bits >> 1 & 0x3fffffff) - 1,
            static_cast<int32_t>(bits >> 31 & 0xffff) - 1};
}

std::vector<PositionStart> decode_positions(std::string_view table) {
    std::vector<PositionStart> positions;
    symbols::ByteReader bytes(table);
    int64_t offset = kEntryOffset;
    uint64_t bits = 0;
    while (!bytes.empty()) {
        const int64_t step = read_folded(bytes);  // Its sign tells a statement from an expression.
        offset += static_cast<uint32_t>(step < 0 ? ~step : step);
        bits += read_folded(bytes);
        if (!bytes.failed()) positions.push_back({offset, unpack_position(bits)});
    }
    return positions;
}

Position position_at(const std::vector<PositionStart>& positions, int64_t offset) {
    const auto next = std::ranges::upper_bound(positions, offset, {}, &PositionStart::offset);
    return next != positions.begin() ? next[-1].position : Position{};
}

std::optional<uint32_t> bytecode_of_baseline(std::string_view table, uint64_t offset,
                                             std::string_view bytecodes, std::string_view sizes) {
    symbols::ByteReader pieces(table);
    const size_t kinds = sizes.size() / kOperandScales;
    uint64_t end = pieces.uleb128();
    for (size_t at = 0; offset >= end && at < bytecodes.size() && !pieces.empty();) {
        end += pieces.uleb128();
        if (offset < end) return at;
        const auto first = static_cast<uint8_t>(bytecodes[at]);
        const size_t scale = first < kPrefixBytecodes ? 1 + first % 2 : 0;
        if (scale != 0 && ++at == bytecodes.size()) break;
        const auto kind = static_cast<uint8_t>(bytecodes[at]);
        if (kind >= kinds) break;
        at += static_cast<uint8_t>(sizes[scale * kinds + kind]);
    }
    return std::nullopt;
}

void LineStarts::add(std::u16string_view piece) {
    for (size_t at = 0; at < piece.size(); ++at) {
        const char16_t unit = piece[at];
        if (unit > u'\r' && (unit | 1) != u'\u2029') continue;
        if (unit == u'\n' && (at != 0 ? piece[at - 1] : last) == u'\r') starts.pop_back();
        if (unit >= u'\r' || unit == u'\n') starts.push_back(length + at + 1);
    }
    length += piece.size();
    if (!piece.empty()) last = piece.back();
}

std::string file_of_script(std::string name) {
    constexpr std::string_view kScheme = "file://";
    if (!name.starts_with(kScheme)) return name;
    std::string path;
    for (size_t at = kScheme.size(); at < name.size() && name[at] != '?' && name[at] != '#'; ++at) {
        const auto escaped =
            name[at] == '%' ? text::parse_integer<uint8_t>(name.substr(at + 1, 2), 16) : std::nullopt;
        path += escaped ? static_cast<char>(*escaped) : name[at];
        if (escaped) at += 2;
    }
    return path;
}

}  // namespace sepia::collector::managed::v8
